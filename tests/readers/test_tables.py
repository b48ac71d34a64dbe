import gzip
import io
from datetime import datetime

import openpyxl
import pytest

TEXTS = ["The café’s tea, at £4, was cold", 'He said "no"\nand left']
CARDS = (
    'ID,Customer Comment,Mileage account\n1,"The café’s tea, at £4, was cold",00123\n2,"He said ""no""\nand left",\n'
)


def workbook(*sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(CARDS.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        gzip.compress(CARDS.encode()),
        f"Comments\nExported:,Monday\n\n{CARDS}\n,,\n",
        CARDS + CARDS.partition("\n")[0],
        *(CARDS.replace(", ", "~").replace(",", delimiter).replace("~", ", ") for delimiter in (";", "\t", "|", ", ")),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    result = read("cards.csv", content)
    assert [(one.id, one.text, one.mileage_account) for one in result.items] == [
        ("1", TEXTS[0], "00123"),
        ("2", TEXTS[1], None),
    ]
    assert not result.refused


def test_a_windows_file_may_show_its_encoding_late(read):
    result = read(
        "cards.csv", ("id,text\n" + "1,The tea was fine\n" * 50_000 + "2,Didn’t like the café\n").encode("cp1252")
    )
    assert (result.texts[-1], result.refused) == ("Didn’t like the café", 0)


def test_large_cells_pass_and_larger_ones_are_refused_alone(read):
    letter = "A long line of a long letter.\n" * 7000
    result = read(
        "letters.csv", "id,text\n" + f'1,"{letter}"\n' * 5 + f'2,"{letter * 5}"\n3,{"a" * 6_000_000}\n4,Fine\n'
    )
    assert result.texts == [letter] * 5 + ["Fine"]
    assert result.refused == 2 and "letters.csv:35007: " in result.said


def test_bad_rows_are_named_and_kept_and_the_rest_go_through(read, tmp_path):
    rows = [
        '1,"Two\nlines"',
        "2,Late, card 4111111111111111",
        '3,"Never closed',
        "4,Fine",
        '5,"Quoted, too"',
        "6,",
        "=7,a,b",
    ]
    result = read("cards.csv", "\n".join(["id,text", *rows]))
    assert result.texts == ["Two\nlines", "Fine", "Quoted, too"]
    assert [line.split(":")[1] for line in result.said.splitlines()[:-1]] == ["4", "5", "8", "9"]
    [kept] = (tmp_path / ".refused").iterdir()
    assert str(kept) in result.said and kept.stat().st_mode & 0o077 == 0
    assert kept.read_text().splitlines() == [
        "id,text",
        "2,Late,card [card number]",
        '3,"""Never closed"',
        "6,",
        " =7,a,b",
    ]


def test_one_column_needs_no_quotes(read):
    assert read("cards.csv", "Comment\nLate, cold, rude\nFine\n").texts == ["Late, cold, rude", "Fine"]


@pytest.mark.parametrize("header", ["Question 1,Question 2", "Comment,Description"])
def test_an_unclear_text_column_stops_the_file_until_it_is_mapped(read, header):
    first, second = header.split(",")
    result = read("cards.csv", f"{header}\nLate,Cold\n")
    assert not result.items and result.refused == 1 and f"{first}, {second}" in result.said and "--map" in result.said
    [comment] = read("cards.csv", mapping={"text": second.upper()}).items
    assert (comment.text, comment.fields) == ("Cold", {first: "Late"})
    assert "no such column" in read("cards.csv", mapping={"text": "Other"}).said


def test_columns_go_by_their_usual_names_and_labels_are_never_fields(read):
    header = "Message,E-mail,FLIGHT NO.,Class,From,To,Channel,Staff,Tier,Tier,Department"
    table = f"{header}\nLate,a@b.c,XY1,Economy,LHR,JFK,Phone,Ann; Bo,gold,1,bags\n"
    [one] = read("cards.csv", table).items
    assert (one.sender, one.flight_number, one.service_class, one.origin, one.destination) == (
        "a@b.c",
        "XY1",
        "Economy",
        "LHR",
        "JFK",
    )
    assert (one.source, one.employees, one.fields, one.historical) == (
        "telephone",
        ("Ann", "Bo"),
        {"Tier": "gold", "Tier 10": "1"},
        False,
    )
    assert read("labelled.csv", "text,class\nLate,negative\n").items[0].service_class is None
    assert read("log.csv", "Date,Complaint\n2026-01-02,My bag was lost\n").texts == ["My bag was lost"]


@pytest.mark.parametrize(
    ("written", "day_first", "dates"),
    [
        (["01/02/2026", "25/12/2026 14:30"], None, ["2026-02-01", "2026-12-25T14:30:00"]),
        (["01/02/2026", "12/25/26 2:30 PM"], None, ["2026-01-02", "2026-12-25T14:30:00"]),
        (["01/02/2026", "3 Feb 2026"], None, [None, "2026-02-03"]),
        (["01/02/2026", "13/02/2026", "02/13/2026"], None, [None, "2026-02-13", "2026-02-13"]),
        (["01.02.2026", "2026/02/03"], True, ["2026-02-01", "2026-02-03"]),
        (["01/02/2026", "soon"], False, ["2026-01-02", None]),
    ],
)
def test_day_and_month_are_never_guessed(read, written, day_first, dates):
    result = read("cards.csv", "text,date\n" + "".join(f"Late,{date}\n" for date in written), day_first=day_first)
    assert [comment.date for comment in result.items] == dates
    assert [comment.fields["date"] for comment in result.items if not comment.date] == [
        w for w, d in zip(written, dates, strict=True) if not d
    ]
    assert ("--dates" in result.said) == (dates[0] is None)


def test_ids_tell_rows_and_files_apart_and_last_as_a_file_grows(read):
    def ids(name, content):
        return [comment.id for comment in read(name, content).items]

    first = ids("monday.csv", "text\nGreat\nGreat\n")
    assert ids("copy/monday.csv", "text\nGreat\nGreat\nLate\n")[:2] == first
    assert len({*first, *ids("tuesday.csv", "text\nGreat\nGreat\n"), *ids("monday.csv", "text\nLate\nGreat\n")}) == 6


def test_labels_are_read_as_people_type_them(read):
    result = read("labels.csv", "id,Complaint,Notes\n1,Yes,\n2,TRUE,\n3,1,\n4,no,Sure\n5,,\n6,maybe,\n", "labelled")
    assert [(one.feedback.complaint, one.comment) for one in result.items] == [
        (value, None) for value in (True, True, True, False, None)
    ]
    assert "labels.csv:7: complaint must be" in result.said


def test_org_replaces_one_organisation_but_merges_none(read):
    assert [one.org for one in read("one.csv", "org,text\na,Late\n,Cold\n", org="b").items] == ["b", "b"]
    result = read("two.csv", "org,text\na,Late\nb,Cold\n", org="b")
    assert not result.items and "several organisations" in result.said


def test_a_workbook_reads_as_its_cells_are_shown(read):
    cards = [
        [],
        [None, "Cards for May"],
        [],
        [None, "ID", "Comment", "Date", "Account no"],
        [None, 7, "Late", datetime(2026, 2, 1, 9, 30), "00123"],
        [],
        [None, 8],
    ]
    result = read("cards.xlsx", workbook([["Total"], [2]], cards, [["Comment"], ["Cold"]]))
    assert (result.texts, result.items[0].id, result.items[0].date, result.items[0].mileage_account) == (
        ["Late", "Cold"],
        "7",
        "2026-02-01T09:30:00",
        "00123",
    )
    assert "cards.xlsx[Sheet2]:7: the row has no text" in result.said and "Sheet1 was left out" in result.said


def test_a_stray_cell_far_away_does_not_exhaust_memory(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["CA300000"] = "text"
    book.save(content)
    assert "stray" in read("cards.xlsx", content.getvalue()).said


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.xlsx", workbook([["text"], ["Late"]])[:900], "damaged"),
        ("cut.csv.gz", gzip.compress(CARDS.encode())[:40], "gzip"),
        ("scan.pdf", b"%PDF-1.7", "not in a format"),
        ("photo.csv", b"\x89PNG" + bytes(range(256)), "not in a format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(read, name, content, cause):
    result = read(name, content)
    assert result.refused == 1 and name in result.said and cause in result.said

import csv
import io
import json
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.intake.masking import mask
from earful.readers import sources
from earful.readers.reading import Reading
from earful.readers.rows import Options
from earful.readers.sources import Source

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
texts = st.text(
    st.characters(codec="utf-8", min_codepoint=32, exclude_characters="\ufeff") | st.sampled_from(',;"\t\r\n')
)
comments = st.lists(texts.map(lambda text: f"A{text}"), min_size=1, max_size=12)

PIECES = [
    "text", "id", "date", "org", "complaint", "fields", "body", "title", "public", "status", "1/2/26", "true", "[]",
    *',;"\n\r{}[]: \t\0>é', '{"text": "a"}', '{"id": 1, "body": ', '{"description": "a", "requester_id": 1, "via": ',
    '"text":', "\\ud800", "<p>", "</p>", "<blockquote>", "From a 10:00\n", "From: a@b\n", "Subject: ", "=?utf-8?b?",
    "=?x?q?=ff?=", "Content-Type: ", "multipart/mixed; boundary=b\n", "message/rfc822\n", "text/html; charset=",
    "utf-16", "utf-7", "--b\n", "Content-Transfer-Encoding: base64\n", "Date: ", "\n\n",
]  # fmt: skip
noise = st.lists(st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=3), max_size=40).map(
    b"".join
)


def read(name, content, block_bytes=2**19, kind="comments", **options):
    bad = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_BYTES", block_bytes)
        reading = Reading(Source(io.BytesIO(content), name), Options(**options), bad.append, lambda _: None)
        return [item for batch in getattr(reading, kind)() for item in batch], bad


def padded(written):
    """Enough rows before them that the end of the file's head falls among these."""
    return ["A" * 4060, *written]


@quick
@given(
    comments,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8-sig", "utf-16"]),
    st.integers(3, 99),
)
def test_any_table_comes_back_as_it_was_written(written, delimiter, newline, encoding, block_bytes):
    file = io.StringIO(newline="")
    writer = csv.writer(file, delimiter=delimiter, lineterminator=newline, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("id", "text"), *enumerate(padded(written))])
    found, bad = read("a.csv", file.getvalue().encode(encoding), block_bytes)
    assert ([one.text for one in found], bad) == (list(map(mask, padded(written))), [])


@quick
@given(st.lists(st.tuples(texts, st.booleans()), min_size=1), st.integers(3, 99))
def test_every_json_line_is_read_or_reported_at_its_place(lines, block_bytes):
    lines = [("A" * 4060, True), *lines]
    content = "".join(
        json.dumps({"text": text}, ensure_ascii=False)[: None if whole else -1] + "\n" for text, whole in lines
    )
    found, bad = read("a.jsonl", content.encode(), block_bytes)
    assert [one.text for one in found] == [mask(text) for text, whole in lines if whole]
    assert [one.line for one in bad] == [line for line, (_, whole) in enumerate(lines, 1) if not whole]
    assert len({one.id for one in found}) == len(found)


@settings(quick, max_examples=50)
@given(comments, st.sampled_from(["base64", "quoted-printable", "8bit"]), st.integers(3, 99))
def test_every_word_of_an_mbox_is_kept(bodies, transfer, block_bytes):
    content = b""
    for body in padded(bodies):
        message = EmailMessage()
        message.set_content(body, cte=transfer)
        content += b"From a Mon Jan  4 10:00:00 2027\n" + message.as_bytes()
    found, _ = read("a.mbox", content, block_bytes)
    assert [(one.full_text or one.text).split() for one in found] == [mask(body).split() for body in padded(bodies)]


@pytest.mark.parametrize("format", [None, "csv", "jsonl", "json", "mail", "mbox", "html", "markdown", "lines"])
@quick
@given(noise, st.sampled_from(["comments", "labelled", "articles"]))
def test_any_bytes_give_records_or_a_reason(format, content, kind):
    try:
        found, bad = read(
            "file", (b"id,text,date,fields\n" if format == "csv" else b"") + content, kind=kind, format=format
        )
    except Unusable as error:
        assert str(error)
    else:
        assert all(one.reason and one.line > 0 for one in bad)
        assert all(getattr(one, "feedback", one).id for one in found)

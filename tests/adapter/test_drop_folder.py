from earful.events import Comment
from earful_services.adapter.loops import LoopBreaker
from tests.servers import eventually


def test_dropped_files_are_published_and_bad_rows_kept(adapter, kafka, topics, tmp_path):
    drop, outside = tmp_path / "drop", tmp_path / "outside.txt"
    (drop / "acme").mkdir(parents=True)
    outside.write_text("Somebody else's letter")
    (drop / "acme" / "link.txt").symlink_to(outside)
    (drop / "acme" / "cards.csv").write_text("id,org,comment\n1,,Cold food\n2,rival,Not ours\n3,acme,Kind crew\n")
    (drop / "acme" / "upload.csv.part").write_text("id,comment\n4,Half a ro")
    (drop / "letter.txt").write_text("Dear Sir,\nMy bag was lost.")
    (drop / "scan.pdf").write_bytes(b"%PDF-1.7")
    client = adapter(EARFUL_DROP_FOLDER=drop)

    eventually(lambda: len(list(drop.glob("_*/**/*.report.txt"))) == 2 and not (drop / "scan.pdf").exists())
    assert sorted((event["org"], event["text"]) for event in kafka.events(topics.comments)) == [
        ("acme", "Cold food"),
        ("acme", "Kind crew"),
        ("default", "Dear Sir,\nMy bag was lost."),
    ]
    assert len(list(drop.glob("_done/**/*-*.*"))) == 2
    assert next(drop.glob("_refused/acme/*.report.txt")).read_text() == "cards.csv:3: its org is not acme\n"
    assert next(drop.glob("_refused/acme/*.csv")).read_text() == "id,org,comment\n2,rival,Not ours\n"
    assert next(drop.glob("_refused/*scan.pdf")).read_bytes() == b"%PDF-1.7"
    assert sorted(path.name for path in (drop / "acme").iterdir()) == ["link.txt", "upload.csv.part"]
    assert "Not ours" not in client.served.log


def test_an_unmarked_auto_responder_is_answered_twice_at_most():
    def mail(number, text, sender="desk@example.com"):
        return Comment(text, str(number), "acme", subject="Re: Your message", sender=sender, source="email")

    machine = [mail(number, f"We opened ticket #{number} for you") for number in (1, 1, 2, 3, 4)]
    person = [mail(number, text, "ann@example.com") for number, text in enumerate(["Lost", "Still lost", "Found"])]
    LoopBreaker().mark(machine + person)
    assert [comment.automated for comment in machine] == [False, False, False, True, True]
    assert not any(comment.automated for comment in person)

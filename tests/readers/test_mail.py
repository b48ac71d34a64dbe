import base64

import pytest

from earful.readers.mail.messages import mail_record
from tests.corpora import SHARED, needs_shared

LOST = "My café’s parcel was lost."
PRAISE = "We are delighted that you loved it!"
HISTORY = f"From: Desk <desk@example.com>\nSent: Monday\nTo: Ann\nSubject: Hello\n\n{PRAISE}"


def mail(body=LOST, headers="", subject="Parcel", author="Ann <ann@example.com>", encoding="utf-8"):
    return f"From: {author}\nSubject: {subject}\n{headers}\n{body}\n".encode(encoding)


def multipart(kind, *parts, declared="b"):
    return mail(
        "".join(f"--b\n{part}\n" for part in parts) + "--b--", f"Content-Type: multipart/{kind}; boundary={declared}\n"
    )


@pytest.mark.parametrize(
    "content",
    [
        mail(
            "<style>p {}</style><div hidden style='display:none'>Hi</div><p>My caf&eacute;’s <b>par</b>cel was\nlost.",
            "Content-Type: text/html\n",
        ),
        *(
            mail(headers=f"Content-Type: text/plain; charset={label}\n", encoding=encoding)
            for label in ("utf-8", "iso-8859-1", "us-ascii", "x-unknown", "hex", '"')
            for encoding in ("utf-8", "cp1252")
        ),
        *(
            mail(headers=f"{header}\nMessage-ID: <1@example.com>\n")
            for header in (
                "To: a@",
                'Cc: "',
                "Date: 32 Foo",
                "not a header",
                "Content-Type: text",
                "Content-Type: text/plain; name*=;a*0*",
                "Reply-To: =?utf-8?b?x?= <",
                "Content-Transfer-Encoding: base64",
                "Content-Type: multipart/mixed",
            )
        ),
        mail(base64.b64encode(LOST.encode()).decode().rstrip("="), "Content-Transfer-Encoding: BASE64 \n"),
        mail("My caf=C3=A9=E2=80=99s par=\ncel was lost.", "Content-Transfer-Encoding: quoted-printable\n"),
        multipart(
            "mixed", f"\n{LOST}", "Content-Type: application/pdf; name=a.pdf\nContent-Transfer-Encoding: base64\n\n!!!"
        )[:-7],
        multipart("mixed", f"Content-Type: text/plain\n\n{LOST}", declared="other"),
        multipart("mixed", "Content-Disposition: attachment; filename=log.txt\n\nA log", f"\n{LOST}"),
        multipart("alternative", "\nPlease view this mail as HTML.", f"Content-Type: text/html\n\n<p>{LOST}</p>"),
        multipart("alternative", "\n ", f"Content-Type: text/html\n\n<p>{LOST}</p>"),
    ],
)
def test_no_fault_of_form_blocks_or_garbles_the_body(read, content):
    [comment] = read("a.eml", content).items
    assert (comment.text, comment.subject, comment.sender, comment.source) == (
        LOST,
        "Parcel",
        "ann@example.com",
        "email",
    )


def test_a_subject_alone_is_a_comment(read):
    [comment] = read("a.eml", mail("", subject="=?iso-8859-1?q?Caf=E9?= lost =?x?b?bXkgYmFn?=")).items
    assert (comment.subject, comment.text) == ("Café lost my bag", "")


@pytest.mark.parametrize(
    "rest",
    [
        f"On Mon, 4 Jan 2027 at 10:00, Desk <\ndesk@example.com> wrote:\n\n> {PRAISE}",
        f"Am 04.01.2027 um 10:00 schrieb Desk:\n{PRAISE}",
        f"-----Original Message-----\n{HISTORY}",
        f"________________\n{HISTORY}",
        "-- \nAnn Lee | Award-winning, wonderful service",
        "Kind regards,\nAnn Lee\nHead of Happiness",
        "Sent from my iPhone",
        "This e-mail and its attachments are confidential.",
    ],
)
def test_history_and_signatures_are_kept_beside_the_text(read, rest):
    [comment] = read("a.eml", mail(f"{LOST}\n\n{rest}".replace("loved it", "paid with 4111111111111111"))).items
    assert comment.text == LOST
    assert comment.full_text == f"{LOST}\n\n{rest}".replace("loved it", "paid with [card number]")


@pytest.mark.parametrize(
    ("content", "has", "lacks"),
    [
        (mail(f"On Monday 4 Jan, Desk wrote:\n> {PRAISE}\nNo.\n> What happened?\n{LOST}"), "No.", PRAISE),
        (mail(f"<p>{LOST}</p><blockquote>{PRAISE}</blockquote>Still.", "Content-Type: text/html\n"), "Still.", PRAISE),
        (mail(f"My answers are below.\n\n{HISTORY}\n{LOST}"), "answers", "Sent:"),
        (
            mail(f"FYI\n\n---------- Forwarded message ---------\nFrom: Bo\nSubject: Awful\n\n{LOST}\n> {PRAISE}"),
            "Awful",
            PRAISE,
        ),
        (mail(f"FYI\n-- \nAnn\n\nBegin forwarded message:\n\n> From: Bo\n>\n> {LOST}"), "FYI", "Ann"),
        (mail(f"FYI\n\n{HISTORY.replace(PRAISE, LOST)}", subject="FW: Hello"), "FYI", "Sent:"),
        (multipart("mixed", "\nFYI", f"Content-Type: message/rfc822\n\nSubject: Awful\n\n{LOST}"), "Awful", "Subject"),
        (mail(f"> {LOST}"), LOST, PRAISE),
        (mail(f"Hello\nThanks\n{LOST}\n>2 weeks late"), ">2 weeks", PRAISE),
        (mail(f"Hello\n\nRegards,\nAnn Lee\n\nP.S. {LOST}"), "Hello", "Ann"),
        (mail(f"My trip\nFrom: London\nTo: Paris\nDate: Monday\n--\n{LOST}"), "Paris", PRAISE),
    ],
)
def test_inline_answers_and_forwarded_complaints_count(content, has, lacks):
    text = mail_record(content)["text"]
    assert LOST in text and has in text and lacks not in text


@pytest.mark.parametrize(
    ("content", "automated"),
    [
        (mail(headers="Auto-Submitted: auto-replied\n"), True),
        (mail(headers="X-Autoreply: yes\n"), True),
        (mail(headers="Return-Path: <>\n"), True),
        (mail(author="MAILER-DAEMON@example.com"), True),
        (multipart("report", "\nIt could not be delivered."), True),
        (mail(subject="Automatic reply: Your message"), True),
        (mail("Thank you for your email. I am out of the office, and will reply on my return."), True),
        (mail("Hello,\n\nThis is an automated response."), True),
        (
            mail(headers="Auto-Submitted: no\nList-Id: <a>\nPrecedence: bulk\nX-Auto-Response-Suppress: All\n"),
            False,
        ),
        (mail(subject="Out of office replies are all I get"), False),
        (mail(subject="Re: Automatic reply: Parcel"), False),
        (mail("I am out of the office and will reply late, but my bag is still lost."), False),
    ],
)
def test_machines_are_told_from_people(content, automated):
    assert mail_record(content)["automated"] is automated


def test_no_reply_is_addressed_to_a_sender_that_takes_none():
    assert mail_record(mail(author="no-reply@example.com"))["sender"] is None
    assert (
        mail_record(mail(author="no-reply@example.com", headers="Reply-To: bo@example.com\n"))["sender"]
        == "bo@example.com"
    )


@pytest.mark.parametrize("headers", ["", "Message-ID: <1@example.com>\n"])
def test_a_mail_keeps_its_id_by_any_route(read, headers):
    body = f"{LOST}\n\nFrom 10:30 on I waited."
    one, other = mail(body, headers), mail(body, headers, author="bo@example.com")
    ids = [read(name, content).items[0].id for name, content in (("a.eml", one), ("b", other))]
    assert ids[0] != ids[1]
    parting = b"From ann Mon Jan  4 10:00:00 2027\n"
    box = read("box", parting + one.replace(b"\nFrom 10", b"\n>From 10") + b"\n" + parting + other)
    assert [(comment.id, comment.text) for comment in box.items] == [(id, body) for id in ids]
    for name, content in {
        "cur/1:2,S": b"Received: by x\r\n" + one.replace(b"\n", b"\r\n"),
        "new/2": other,
        "tmp/3": one,
        "dovecot.index": b"\0",
    }.items():
        read(f"Maildir/{name}", content)
    assert [comment.id for comment in read("Maildir").items] == ids


def test_a_mail_that_cannot_be_read_does_not_block_its_mbox(read):
    mails = [mail(), mail("<div>" * 30_000, "Content-Type: text/html\n"), mail()]
    result = read("a.mbox", b"".join(b"From a Mon Jan  4 10:00:00 2027\n" + one for one in mails))
    assert result.texts == [LOST, LOST] and "a.mbox:6: its HTML" in result.said


@needs_shared
def test_every_sample_mail_gives_one_comment(read):
    paths = list((SHARED / "samples" / "mail").rglob("*.eml"))
    assert len(paths) > 80
    for path in paths:
        [comment] = read(path).items
        assert (comment.text or comment.subject) and "\ufffd" not in comment.text + (comment.subject or ""), path
        assert "Content-Type:" not in comment.text or comment.automated, path
        assert comment.automated == ("report" in path.parent.name or "without_content_type" in path.name), path
        assert comment.text == "Hello" or path.parent.name != "replies", path

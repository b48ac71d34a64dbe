"""One mail, as a comment's record."""

import binascii
import re
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import cast

from xxhash import xxh3_128_hexdigest

from earful.errors import Unusable
from earful.intake.coercion import Record
from earful.intake.dates import is_iso
from earful.intake.limits import MAX_COMMENT_BYTES, MAX_DOCUMENT_BYTES
from earful.intake.masking import mask
from earful.readers.mail.automation import is_automated, takes_no_replies
from earful.readers.mail.headers import decoded_header, headers_of, mended, message_in, parameter, text_of
from earful.readers.mail.quotes import FORWARDED, own_words
from earful.readers.markup import html_text, is_html

MAX_PARTS = 1000
MAX_LISTED_ATTACHMENTS = 20

_ADDRESS = re.compile(r"[^\s<>()\[\],;:\"@]{1,64}@[^\s<>()\[\],;:\"@]{1,255}")
_BOUNDARY = re.compile(r"(?m)^--(\S[^\n]{0,100}?)[ \t]*\n(?i:content-)")
_SEE_THE_HTML = re.compile(r"(?i)\bhtml\b|in (?:your|a) browser|plain.text")


def mail_record(mail: bytes) -> Record:
    """Its id comes from what it says and who sent it when, so no route that it takes changes it."""
    if len(mail) > MAX_DOCUMENT_BYTES:
        raise Unusable(f"the mail is over {MAX_DOCUMENT_BYTES:,} bytes")
    mail = mended(mail)
    if mail.count(b"\n--") > 100 * MAX_PARTS or mail.lower().count(b"\ncontent-type:") > MAX_PARTS:
        raise Unusable(f"the mail has over {MAX_PARTS:,} parts")
    try:
        message = message_in(mail)
        whole = _body(message) or _attached_text(message)
        attachments = [name for part in message.walk() if (name := parameter(part, "(?:file)?name"))]
    except (RecursionError, ValueError, TypeError):
        raise Unusable("the mail's parts are nested too deeply, or cannot be told apart") from None
    whole = mask(re.sub(r"\r\n?", "\n", whole).strip(" \t\n\ufeff")[: 2 * MAX_COMMENT_BYTES])
    headers = headers_of(message)
    subject = mask(decoded_header(headers.get("subject", ""), parameter(message, "charset")))
    text = own_words(whole, subject)
    author, reply_to = _address(headers.get("from", "")), _address(headers.get("reply-to", ""))
    message_id = decoded_header(headers.get("message-id", ""))
    identity = " ".join([message_id, author, decoded_header(headers.get("date", "")), subject, whole])
    # Forms and lists send on a person's behalf. A reply to an address that takes none would only come back.
    sender = (
        reply_to
        if reply_to and (takes_no_replies(author) or ("list-id" in headers and " via " in headers.get("from", "")))
        else author
    )
    sender = "" if takes_no_replies(sender) else sender
    fields = {
        "message_id": message_id,
        "in_reply_to": decoded_header(headers.get("in-reply-to", "")),
        "from": author * (author != sender),
        "reply_to": reply_to * (reply_to != sender),
        "to": _address(headers.get("to", "")),
        "attachments": [decoded_header(name) for name in attachments[:MAX_LISTED_ATTACHMENTS]],
    }
    room = max(0, MAX_COMMENT_BYTES * 4 // 5 - len(text.encode(errors="replace")))
    return {
        "id": xxh3_128_hexdigest("".join(identity.split()).replace(">", "").encode(errors="replace")),
        "text": text,
        "subject": subject or None,
        "sender": sender or None,
        "date": _date(headers.get("date", "")),
        "source": "email",
        "automated": is_automated(headers, author, subject, text),
        "fields": {name: value for name, value in fields.items() if value} or None,
        "full_text": None if text == whole else whole.encode(errors="replace")[:room].decode(errors="ignore") or None,
    }


def _body(part: Message) -> str:
    kind = part.get_content_type()
    if not part.is_multipart():
        if kind.startswith("multipart/") and (
            boundary := _BOUNDARY.search(content := _content(part).decode("latin-1"))
        ):
            # The boundary that was declared is not the one that was used.
            header = f'Content-Type: {kind}; boundary="{boundary[1]}"\n\n'
            if (again := message_in((header + content).encode("latin-1"))).is_multipart():
                return _body(again)
        is_text = kind in ("text/plain", "text/html", "text/enriched") or kind.startswith("multipart/")
        return _text(part) if is_text else ""
    parts = cast(list[Message], part.get_payload())
    if kind == "message/rfc822":
        subject = decoded_header(headers_of(parts[0]).get("subject", ""))
        return f"{FORWARDED}\nSubject: {subject}\n\n{_body(parts[0])}"
    if kind.startswith("message/"):
        return ""
    texts = [_body(one) for one in parts if one.is_multipart() or not _is_attachment(one)]
    texts = [text for text in texts if text.strip()]
    if kind != "multipart/alternative":
        return "\n\n".join(texts[:1] if kind == "multipart/report" else texts)
    is_stand_in = len(texts) > 1 and len(texts[0]) < 300 and _SEE_THE_HTML.search(texts[0])
    return (texts[-1] if is_stand_in else texts[0]) if texts else ""


def _attached_text(message: Message) -> str:
    return next((_text(part) for part in message.walk() if part.get_content_type() in ("text/plain", "text/html")), "")


def _is_attachment(part: Message) -> bool:
    return part.get_content_disposition() == "attachment" or bool(parameter(part, "(?:file)?name"))


def _text(part: Message) -> str:
    text = text_of(_content(part), parameter(part, "charset"))
    is_page = part.get_content_type() == "text/html" or (text.lstrip().startswith("<") and is_html(text))
    return html_text(text) if is_page else text


def _content(part: Message) -> bytes:
    encoding = headers_of(part).get("content-transfer-encoding", "").strip('"; ').lower()
    del part["content-transfer-encoding"]
    content = cast(bytes, part.get_payload(decode=True) or b"")
    if encoding == "base64":
        # Lists add their footers in plain text, and some mailers declare Base64 without using it.
        if not (
            lines := re.match(rb"\s*(?:[A-Za-z0-9+/]{4,}+[ \t]*\n\s*)*+[A-Za-z0-9+/]*+=*(?=[ \t]*(?:\n|\Z))", content)
        ):
            lines = re.match(rb"\s*(?:[A-Za-z0-9+/]{40,}+[ \t]*\n)+", content)
        digits = re.sub(rb"[\s=]", b"", lines[0]) if lines else b""
        if digits:
            content = binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")
    elif encoding == "quoted-printable":
        content = binascii.a2b_qp(content)
    part.set_payload(content.decode("ascii", "surrogateescape"))
    return content


def _address(header: str) -> str:
    header = re.sub(r'"(?:[^"\\]|\\.)*"(?!@)|\((?:[^()\\]|\\.)*\)', "", header)
    found = _ADDRESS.search(header, header.find("<") + 1) or _ADDRESS.search(header)
    return decoded_header(found[0].strip("'.")) if found else ""


def _date(header: str) -> str | None:
    try:
        written = parsedate_to_datetime(header).isoformat()
    except (ValueError, OverflowError, IndexError):
        return decoded_header(header) or None
    return written if is_iso(written) else decoded_header(header)

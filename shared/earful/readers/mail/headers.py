"""A mail's headers and bytes as text, however they were labelled."""

import codecs
import re
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from urllib.parse import unquote

from earful.readers.sources import SAMPLE_BYTES, encoding_of

MAX_HEADER_CHARACTERS = 2000

# Mailers write Windows' quotes under the first label. The others name codecs of Python's that are no character sets.
_MEANT = {"iso8859-1": "cp1252", **dict.fromkeys(("idna", "punycode", "unicode-escape", "raw-unicode-escape"), "ascii")}
_HEADER = re.compile(rb"([!-9;-~]+)[ \t]*:")
_USUAL_HEADER = re.compile(rb"(?i)(?:from|to|cc|date|subject|received|(?:content|mime|message|reply|x)-[\w-]+)[ \t]*:")


class _ShortHeaders(Compat32):
    """Python's parser takes quadratic time over a long Content-Type."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:MAX_HEADER_CHARACTERS]


def message_in(content: bytes) -> Message:
    """Under this older policy, no header makes the parser raise."""
    return message_from_bytes(content, policy=_ShortHeaders())


def text_of(content: bytes, charset: str | None) -> str:
    """Labels are often wrong, and bytes are hardly ever UTF-8 by chance, so they have the first say."""
    text = content.decode(errors="replace")
    faults = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) - faults > 2 * faults:
        return text
    try:
        name = codecs.lookup(charset or "ascii").name
        return content.decode(_MEANT.get(name, name))
    except (LookupError, ValueError):
        start = max(0, content.decode("ascii", "replace").find("\ufffd") - 256)
        return content.decode(encoding_of(content[start : start + SAMPLE_BYTES]), "replace")


def headers_of(message: Message) -> dict[str, str]:
    """The first of each header, on one line and not yet decoded, by its name in lower case."""
    return {name.lower(): " ".join(str(value).split()) for name, value in reversed(list(message.raw_items()))}


def parameter(part: Message, name: str) -> str | None:
    """Python's own `get_param` raises on several malformed forms."""
    headers = headers_of(part)
    written = f"{headers.get('content-disposition', '')}; {headers.get('content-type', '')}"
    found = re.search(rf"(?i)\b{name}(?:\*0)?(\*)? ?= ?(?:\"([^\"]*)|([^;]*))", written)
    if not found:
        return None
    value = (found[2] or found[3] or "").strip("' ")
    return unquote(value.rpartition("'")[2], errors="surrogateescape") if found[1] else value


def decoded_header(value: str, charset: str | None = None) -> str:
    if value.isascii() and value.isprintable() and "=?" not in value:
        return value
    written = value.encode(errors="surrogateescape")
    try:
        parts = decode_header(written.decode("latin-1"))
    except HeaderParseError:
        parts = [(written, None)]
    text = "".join(text_of(part if isinstance(part, bytes) else written, own or charset) for part, own in parts)
    return " ".join(text.split())


def mended(mail: bytes) -> bytes:
    """Python's parser takes the first malformed header for the start of the body, and the rest with it."""
    mail = mail.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").lstrip()
    head, blank, body = (mail if b"\n" in mail else mail.replace(b"\r", b"\n")).partition(b"\n\n")
    lines = head.split(b"\n")
    last = max((place for place, line in enumerate(lines) if _USUAL_HEADER.match(line)), default=-1)
    for place, line in enumerate(lines[: last + 1]):
        if name := _HEADER.match(line):
            lines[place] = name[1] + b":" + line[name.end() :]
        elif not line.startswith((b" ", b"\t")):
            lines[place] = b"X-Malformed: " + line
    return b"\n".join(lines) + blank + body

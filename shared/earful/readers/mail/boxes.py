"""A file that holds one mail, or an mbox of many."""

import re
from collections.abc import Iterator

from earful.errors import Unusable
from earful.intake.coercion import Record
from earful.intake.limits import MAX_DOCUMENT_BYTES
from earful.readers.mail.messages import mail_record
from earful.readers.rows import Rows, batched
from earful.readers.sources import Source, whole_lines

# Not every writer escapes a body's "From ", so a line parts two mails only if it has the time of day too.
_PARTING = re.compile(rb"(?m)^From [^\n]{0,300}\d\d:\d\d[^\n]*\n(?=[!-9;-~]+ *:|>From )")
_ESCAPED = re.compile(rb"(?m)^>(?=>*From )")


def mail_rows(source: Source, many: bool) -> Iterator[Rows]:
    mails = _parted(source) if many else [(1, source.whole(MAX_DOCUMENT_BYTES))]
    return batched((line, len(mail), _record(mail)) for line, mail in mails if mail.strip())


def _record(mail: bytes) -> Record | str:
    try:
        return mail_record(mail)
    except Unusable as error:
        return str(error)


def _parted(source: Source) -> Iterator[tuple[int, bytes]]:
    mail, held = bytearray(), b""
    first = line = 1
    for block in whole_lines(source.blocks(), b"\n"):
        # A block's last line waits for the next, which shows whether it parts two mails.
        block, at = held + block, 0
        last = block.rfind(b"\n", 0, -1) + 1
        for parting in _PARTING.finditer(block):
            yield first, _ESCAPED.sub(b"", bytes(mail) + block[at : parting.start()])
            mail.clear()
            first = line + block.count(b"\n", at, parting.start())
            line, at = first + 1, parting.end()
        if len(mail) <= MAX_DOCUMENT_BYTES:
            mail += block[at:last]
        line, held = line + block.count(b"\n", at, last), block[last:]
    yield first, _ESCAPED.sub(b"", bytes(mail) + held)

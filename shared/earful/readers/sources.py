"""Files, folders and standard input, as blocks of bytes, of text and of lines."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import AnyStr, Final

from earful.errors import Unusable
from earful.intake.limits import MAX_RECORD_BYTES

BLOCK_BYTES: Final = 2**19
SAMPLE_BYTES: Final = 4096

# Left to choose among every code page, chardet takes a lone € or ü for some rare one.
_LIKELY_ENCODINGS = tuple(
    """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 cp1253 cp1255 cp1256 koi8-r
    cp932 euc-jp iso-2022-jp gb18030 big5 cp949""".split()  # noqa: SIM905
)


def encoding_of(sample: bytes) -> str:
    import chardet

    return chardet.detect(sample, include_encodings=_LIKELY_ENCODINGS)["encoding"] or "utf-8"


def files_in(folder: Path) -> list[Path]:
    """Every file below the folder, but for hidden ones and a Maildir's own. Its hidden folders hold mail too."""
    found = []
    for parent, folders, names in os.walk(folder):
        if {"cur", "new"} <= set(folders):
            folders[:] = sorted(set(folders) - {"tmp", ".Sent", ".Drafts", ".Trash"})
            continue
        folders[:] = sorted(name for name in folders if name[0] != ".")
        found += [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    return found


class Source:
    """One file, read once from its start. `head` is its first block, decompressed."""

    def __init__(self, file: io.BufferedIOBase, name: str, encoding: str | None = None) -> None:
        self.name = name
        self.encoding = encoding
        self._file = file
        first = file.read1(BLOCK_BYTES)
        if first.startswith(b"\x1f\x8b"):
            self._file = gzip.GzipFile(fileobj=_Resumed(first, file))
            first = self._read()
        # A pipe may give a line at a time. One is enough for JSON Lines; a table's header may be further down.
        while 0 < len(first) < SAMPLE_BYTES and not (first[:1] == b"{" and first.endswith((b"}\n", b"}\r\n"))):
            if not (more := self._read()):
                break
            first += more
        self.head = first

    @cached_property
    def opening(self) -> str:
        """The head as text, well enough to tell its format."""
        return self.head.decode(self.encoding or json.detect_encoding(self.head), "replace")

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], iter(self._read, b""))

    def whole(self, limit_bytes: int) -> bytes:
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            if content.tell() > limit_bytes:
                raise Unusable(f"it is over {limit_bytes:,} bytes, which is the limit for a file of its format")
        return content.getvalue()

    def texts(self, blocks: Iterable[bytes] | None = None) -> Iterator[str]:
        """The encoding is settled where the file first leaves ASCII. Bytes that do not fit it become surrogates."""
        decoder = None
        for block in self.blocks() if blocks is None else blocks:
            if decoder is None and not self.encoding and block.isascii() and b"\0" not in block[:8]:
                yield block.decode()
                continue
            if decoder is None:
                start = max(0, block.decode("ascii", "replace").find("\ufffd") - 256)
                self.encoding = self.encoding or encoding_of(block[start : start + SAMPLE_BYTES])
                decoder = codecs.getincrementaldecoder(self.encoding)(errors="surrogateescape")
            try:
                yield decoder.decode(block).removeprefix("\ufeff")
            except UnicodeError:
                raise Unusable(f"it is not valid {self.encoding}; name its encoding with --encoding") from None

    def _read(self) -> bytes:
        try:
            return self._file.read1(BLOCK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise Unusable("its gzip data is damaged or cut short") from None


def whole_lines(blocks: Iterable[AnyStr], newline: AnyStr) -> Iterator[AnyStr]:
    """Blocks that end where a line does. A line far past the limit is cut, though not so far as to pass."""
    rest = newline[:0]
    for block in blocks:
        if end := block.rfind(newline) + 1:
            yield rest + block[:end]
            rest = block[end:]
        elif len(rest) <= MAX_RECORD_BYTES:
            rest += block
    if rest:
        yield rest


class _Resumed(io.BytesIO):
    """A pipe whose first bytes have been read already."""

    def __init__(self, first: bytes, file: io.BufferedIOBase) -> None:
        super().__init__(first)
        self._file = file

    def read(self, size: int | None = -1) -> bytes:
        taken = super().read(size)
        return taken + self._file.read(size - len(taken)) if size is not None and size > 0 else taken

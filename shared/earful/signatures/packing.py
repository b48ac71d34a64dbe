"""Signatures as they travel on `earful.signatures`: many to a record."""

from dataclasses import dataclass

import msgspec
import numpy as np

from earful.arrays import Ints
from earful.errors import Unusable
from earful.events import Comment
from earful.signatures.batch import SIGNATURE_VERSION, Signatures, Words
from earful.signatures.featurizer import featurize


@dataclass(frozen=True, slots=True)
class Packed:
    signatures: Signatures
    oldest_ms: int  # when the first of these comments reached Kafka
    traces: dict[int, bytes]  # the `traceparent` header of each row that came with one


class _Record(msgspec.Struct, array_like=True):
    """Every signature version has these fields. Only `arrays` differs between them."""

    version: int
    comments: memoryview
    oldest_ms: int
    traces: dict[int, bytes]
    arrays: list[bytearray]


class _Unread(Comment, gc=False):
    """Scoring needs only the signature, so the text goes from this record to the routed one as the JSON that it is."""

    text: msgspec.Raw  # type: ignore[assignment]


_RECORDS = msgspec.msgpack.Decoder(_Record)
_COMMENTS = msgspec.json.Decoder(list[Comment])
_UNREAD: msgspec.json.Decoder[list[Comment]] = msgspec.json.Decoder(list[_Unread])


def pack(packed: Packed) -> bytes:
    signatures, words = packed.signatures, packed.signatures.words
    changed = np.flatnonzero(signatures.written != signatures.corrected).astype(np.int32)
    arrays = (
        *(words.letters, words.offsets, words.hashes, words.kinds),
        *(signatures.written.astype(_token_type(len(words))), changed, signatures.corrected[changed]),
        *(signatures.offsets, signatures.sizes, signatures.distinct),
    )
    comments = msgspec.json.encode(signatures.comments)
    views = [array.data for array in arrays]
    return msgspec.msgpack.encode((SIGNATURE_VERSION, comments, packed.oldest_ms, packed.traces, views))


def unpack(value: bytes) -> Packed:
    """Signatures of another version are made afresh from their comments, so an upgrade strands none.

    A comment's `text` can be encoded again, but not read.
    """
    try:
        record = _RECORDS.decode(value)
        comments = (_UNREAD if record.version == SIGNATURE_VERSION else _COMMENTS).decode(record.comments)
        if not all(0 <= row < len(comments) for row in record.traces):
            raise ValueError
        if record.version != SIGNATURE_VERSION:
            return Packed(featurize(comments), record.oldest_ms, record.traces)
        signatures = _signatures(comments, record.arrays)
    except (ValueError, IndexError, TypeError, RecursionError):
        raise Unusable("not a record of signatures") from None
    if not _is_sound(signatures):
        raise Unusable("the signatures' arrays do not fit together")
    return Packed(signatures, record.oldest_ms, record.traces)


def _token_type(words: int) -> str:
    return "u2" if words <= 1 << 16 else "i4"


def _signatures(comments: list[Comment], arrays: list[bytearray]) -> Signatures:
    types = ("u1", "i4", "u8", "u1", _token_type(len(arrays[3])), "i4", "i4", "i4", "i4", "i4")
    *words, written, changed, corrections, offsets, sizes, distinct = map(np.frombuffer, arrays, types)
    written, corrected = written.astype(np.int32), written.astype(np.int32)
    corrected[changed] = corrections
    return Signatures(comments, Words(*words), written, corrected, offsets, sizes, distinct)


def _is_sound(signatures: Signatures) -> bool:
    """Kernels check no bounds."""
    words, count = signatures.words, len(signatures)
    return (
        len(words.kinds) == len(words)
        and len(signatures.sizes) == len(signatures.distinct) == count
        and _divides(words.offsets, len(words), len(words.letters))
        and _divides(signatures.offsets, count, len(signatures.written))
        and all(t.view(np.uint32).max(initial=0) < len(words) for t in (signatures.written, signatures.corrected))
    )


def _divides(offsets: Ints, parts: int, total: int) -> bool:
    return bool(
        len(offsets) == parts + 1 and offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all()
    )

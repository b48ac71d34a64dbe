import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.errors import Unusable
from earful.events import Comment
from earful.signatures.featurizer import featurize
from earful.signatures.packing import Packed, pack, unpack

COMMENTS = [Comment("My bagage is lost", "1", "airline", fields={"tier": "gold"}), Comment("", "2", "clinic")]
RECORD = pack(Packed(featurize(COMMENTS), 1234, {1: b"trace"}))


def tokens(signatures):
    return [signatures.tokens(row) for row in range(len(signatures))]


def test_signatures_survive_the_journey():
    packed = unpack(RECORD)
    assert msgspec.json.encode(packed.signatures.comments) == msgspec.json.encode(COMMENTS)
    assert (packed.oldest_ms, packed.traces) == (1234, {1: b"trace"})
    assert tokens(packed.signatures) == tokens(featurize(COMMENTS))


def test_signatures_of_another_version_are_made_afresh():
    version, comments, oldest, traces, _ = msgspec.msgpack.decode(RECORD)
    packed = unpack(msgspec.msgpack.encode([version + 1, comments, oldest, traces, [b"unknown layout"]]))
    assert tokens(packed.signatures) == tokens(featurize(COMMENTS))


@pytest.mark.parametrize("value", [b"", b"{}", b"\x91" * 100_000, RECORD[:-3]])
def test_other_bytes_are_refused(value):
    with pytest.raises(Unusable):
        unpack(value)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.integers(0, len(RECORD) - 1), st.integers(0, 255))
def test_a_damaged_record_never_points_outside_its_arrays(at, byte):
    try:
        packed = unpack(RECORD[:at] + bytes([byte]) + RECORD[at + 1 :])
    except Unusable:
        return
    signatures = packed.signatures
    assert all(0 <= word < len(signatures.words) for word in [*signatures.written, *signatures.corrected])
    assert all(0 <= token <= len(signatures.written) for token in signatures.offsets)
    assert all(0 <= letter <= len(signatures.words.letters) for letter in signatures.words.offsets)
    assert all(0 <= row < len(signatures) for row in packed.traces)


def test_a_record_may_hold_more_words_than_sixteen_bits_can_number():
    signatures = featurize([Comment(" ".join(f"w{number}" for number in range(70_000)))])
    unpacked = unpack(pack(Packed(signatures, 0, {}))).signatures
    assert (unpacked.written == signatures.written).all()
    assert (unpacked.corrected == signatures.corrected).all()

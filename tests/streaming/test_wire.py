"""Earful's record codec, against aiokafka's plain Python one."""

import numpy as np
import pytest
from aiokafka.partitioner import murmur2
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy as ReferenceWriter
from aiokafka.record.default_records import _DefaultRecordBatchPy as ReferenceReader
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.streaming import transcoding, wire
from earful.streaming.batches import Fetched, batches
from earful.streaming.records import Output

quick = settings(max_examples=150, derandomize=True, deadline=None)
data = st.none() | st.binary(max_size=40) | st.sampled_from([127, 255, 256, 8192, 65_536]).map(lambda size: b"x" * size)
headers = st.lists(st.tuples(st.text(st.characters(codec="ascii"), max_size=40), data), max_size=20)
rows = st.lists(st.tuples(data, data, headers), min_size=1, max_size=20)
codecs = st.sampled_from(list(wire.CODECS.values()))


def written_by_reference(rows, codec=0):
    writer = ReferenceWriter(2, codec, 0, -1, -1, 0, 2**30)
    for offset, row in enumerate(rows):
        writer.append(offset, 5000 - 300 * offset, *row)
    return bytes(writer.build())


def stored_at(offset, rows):
    return offset.to_bytes(8) + written_by_reference(rows)[8:]


def read(answer, first_offset=0, max_records=1000, end_offset=10**6):
    fetched = Fetched(("topic", 3), first_offset, first_offset)
    fetched.add(answer, (), end_offset)
    return list(batches([fetched], max_records))


@quick
@given(rows, codecs)
def test_what_is_written_reads_back_with_another_client(rows, codec):
    [(_, packed, places)] = wire.partitioned(Output("topic", *zip(*rows, strict=True)), 1)
    records, count = transcoding.write_records(packed, places, 0, 2**30)

    batch = ReferenceReader(b"".join(wire.sealed([records], count, codec, (7, 1), 40)))

    assert batch.validate_crc()
    assert (batch.producer_id, batch.producer_epoch, batch.base_sequence) == (7, 1, 40)
    assert [(r.offset, (r.key, r.value, r.headers)) for r in batch] == list(enumerate(rows))


@quick
@given(rows, codecs, st.integers(0, 3), st.integers(1, 7))
def test_what_another_client_wrote_is_read_from_any_offset_in_batches_of_any_size(rows, codec, start, size):
    answer = written_by_reference(rows, codec)

    found = read(answer + answer[:-1], min(start, len(rows) - 1), size)

    records = [record for batch in found for record in batch.records]
    expected = [("topic", 3, offset, 5000 - 300 * offset, *row) for offset, row in enumerate(rows)]
    assert [
        (r.topic, r.partition, r.offset, r.timestamp, r.key, r.value, list(r.headers)) for r in records
    ] == expected[min(start, len(rows) - 1) :]
    assert all(len(batch.records) <= size for batch in found)
    assert all(batch.offsets == {("topic", 3): batch.records[-1].offset + 1} for batch in found)


@pytest.mark.parametrize("end_offset", [10, 13, 16, 19])
def test_records_that_arrive_while_the_broker_answers_are_not_fetched_again(end_offset):
    answer = b"".join(stored_at(offset, [(None, b"x", [])] * 3) for offset in (10, 13, 16))

    [batch] = read(answer, first_offset=10, end_offset=end_offset)

    assert [record.offset for record in batch.records] == list(range(10, 19))
    assert batch.offsets == {("topic", 3): 19}


def test_a_batch_that_claims_a_far_offset_does_not_hide_records_to_come():
    [batch] = read(stored_at(2**40, [(None, b"x", [])]), first_offset=10, end_offset=11)

    assert batch.offsets == {("topic", 3): 11}


@quick
@given(st.lists(st.binary(max_size=30), min_size=1), st.integers(2, 50))
def test_a_key_goes_to_the_partition_that_java_would_choose(keys, count):
    parts = wire.partitioned(Output("topic", keys, keys), count)

    chosen = {row: partition for partition, _, places in parts for row in places[:, 0]}

    assert chosen == {row: (murmur2(key) & 0x7FFFFFFF) % count for row, key in enumerate(keys)}


@quick
@given(rows, codecs, st.integers(0, 10**6), st.integers(1, 255))
def test_a_damaged_batch_never_reaches_a_step_and_is_never_passed_in_silence(rows, codec, place, flip):
    answer = bytearray(written_by_reference(rows, codec))
    answer[16 + place % (len(answer) - 16)] ^= flip

    [batch] = read(bytes(answer))

    assert not batch.records
    assert batch.corrupt
    assert batch.offsets["topic", 3] > 0


@quick
@given(st.binary(max_size=60), st.integers(-1, 4))
def test_any_bytes_are_read_within_bounds(body, count):
    arrays = np.frombuffer(body, np.uint8), np.frombuffer(b"\xa0\x00", np.uint8)
    compiled = transcoding.read_records(arrays[0], count, 0, 0, True, arrays[1])

    assert compiled[1] == transcoding.MALFORMED or len(wire._RECORDS.decode(compiled[0].data)) == count


def test_a_header_name_that_is_not_text_spoils_nothing():
    class Name(str):
        def encode(self, *_):
            return b"a\xff"

    [batch] = read(written_by_reference([(None, b"one", [(Name("ab"), b"")]), (None, b"two", [])]))

    assert [(record.value, record.headers) for record in batch.records] == [(b"one", [("a?", b"")]), (b"two", ())]


@pytest.mark.parametrize("row", [(1, b"", ()), (b"", [b""], ()), (b"", {}, ()), (b"", b"", b""), (b"", b"", [("a",)])])
def test_a_row_of_other_types_is_an_error(row):
    with pytest.raises(TypeError):
        list(wire.partitioned(Output("topic", *([field] for field in row)), 1))

"""Which partition a key belongs to: the same one that Kafka's Java producer chooses."""

import random
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TypeVar, cast

import numpy as np
from aiokafka.partitioner import murmur2

from earful.streaming.records import Output

Item = TypeVar("Item")

_MIN_KEYS_FOR_ARRAYS = 24
_MAX_KEY_BYTES_FOR_ARRAYS = 256
_SEED = np.uint32(0x9747B28C)
_MIX = np.uint32(0x5BD1E995)


def by_partition(output: Output, count: int) -> Iterator[tuple[int, Output]]:
    """Split an output, keeping its order. Records without a key go together to any one partition."""
    if count == 1:
        yield 0, output
        return
    rows: list[list[int]] = [[] for _ in range(count)]
    for row, partition in enumerate(partitions_of(output.keys, count)):
        rows[partition].append(row)
    for partition, chosen in enumerate(rows):
        if chosen:
            headers = None if output.headers is None else _pick(output.headers, chosen)
            yield partition, Output(output.topic, _pick(output.keys, chosen), _pick(output.values, chosen), headers)


def partitions_of(keys: Sequence[bytes | None], count: int) -> list[int]:
    if len(keys) >= _MIN_KEYS_FOR_ARRAYS and None not in keys:
        present = cast(Sequence[bytes], keys)
        lengths = np.fromiter(map(len, present), np.uint32, len(keys))
        if lengths.max() <= _MAX_KEY_BYTES_FOR_ARRAYS:
            return cast(list[int], ((_murmur2(present, lengths) & 0x7FFFFFFF) % count).tolist())
    anywhere = random.randrange(count)
    return [anywhere if key is None else (murmur2(key) & 0x7FFFFFFF) % count for key in keys]


def _murmur2(keys: Sequence[bytes], lengths: np.ndarray) -> np.ndarray:
    width = int(lengths.max()) // 4 + 1
    words = np.array(keys, dtype=f"S{4 * width}").view("<u4").reshape(len(keys), width)
    whole_words = lengths // 4
    hashes = _SEED ^ lengths
    for column in range(width - 1):
        word = words[:, column] * _MIX
        hashes = np.where(column < whole_words, (hashes * _MIX) ^ ((word ^ (word >> 24)) * _MIX), hashes)
    hashes = np.where(lengths % 4 > 0, (hashes ^ words[np.arange(len(keys)), whole_words]) * _MIX, hashes)
    hashes = (hashes ^ (hashes >> 13)) * _MIX
    return cast(np.ndarray, hashes ^ (hashes >> 15))


def _pick(column: Sequence[Item], rows: list[int]) -> Sequence[Item]:
    return [column[rows[0]]] if len(rows) == 1 else cast(Sequence[Item], itemgetter(*rows)(column))

"""Peer: a pandas and fastText script that writes JSON Lines, in flat memory.

Usage: script.py FILE MODEL
"""

import gc
import sys

import orjson
import pandas

from tests.benchmarks.speed.peer import Peer, normalised


def main(path, model):
    peer = Peer(model)
    gc.freeze()
    gc.set_threshold(100_000)
    for chunk in pandas.read_csv(path, dtype=object, keep_default_na=False, chunksize=10_000):
        columns = {name: chunk[name].tolist() for name in chunk}
        comments = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        events = peer.routed(comments, [normalised(text) for text in columns["text"]])
        sys.stdout.buffer.write(b"\n".join(map(orjson.dumps, events)) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

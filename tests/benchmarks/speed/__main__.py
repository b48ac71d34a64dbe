"""Earful and its peers side by side. Run it on a machine that is doing nothing else."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from earful_services.stack.children import Children
from tests.benchmarks.speed.bench import Bench

MEASURES = ("streams", "scoring", "files", "latency", "memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every load")
    parser.add_argument("--model", type=Path, help="the airline's bundle, if one is trained already")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory(prefix="earful-bench-") as folder, Children(Path(folder)) as children:
        bench = Bench(Path(folder), children, options.scale, options.model)
        for name in options.measures or MEASURES:
            import_module(f"tests.benchmarks.speed.{name}").measure(bench)


main()

"""How well Earful classifies the public corpora. Everything runs on one thread."""

import argparse
import os
from importlib import import_module

STUDIES = ("peers", "curve", "ablations")


def main():
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", PJRT_NPROC="1", NPROC="1")
    from earful.models.defaults import default_bundle
    from tests.benchmarks.quality.contestants import CONTESTANTS
    from tests.benchmarks.quality.tasks import HEADS, Split

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=STUDIES, default="peers")
    parser.add_argument("--corpora", nargs="+", choices=list(HEADS), default=list(HEADS))
    quick = [name for name in CONTESTANTS if name != "distil"]
    parser.add_argument("--contestants", nargs="+", choices=list(CONTESTANTS), default=quick)
    parser.add_argument("--validation", action="store_true", help="for tuning: test on a quarter of the training split")
    options = parser.parse_args()
    default_bundle()
    splits = [Split.of(corpus, options.validation) for corpus in options.corpora]
    import_module(f"tests.benchmarks.quality.{options.study}").measure(splits, options)


if __name__ == "__main__":
    main()

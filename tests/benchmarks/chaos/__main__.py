"""`python -m tests.benchmarks.chaos [FAULT]...`: is anything lost, how much is duplicated, and how soon is it over?"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.benchmarks.chaos.faults import FAULTS, MUST_LOSE
from tests.benchmarks.chaos.run import results
from tests.benchmarks.chaos.trial import RECOVERY_SECONDS

ROW = "| {:<16} | {:>8} | {:>6} | {:>6} | {:>10} | {:>12} | {:>11} | {} |"


@click.command()
@click.argument("faults", nargs=-1, type=click.Choice(list(FAULTS)), metavar="[FAULT]...")
@click.option("--comments", default=200_000, show_default=True, help="The least sent under each fault.")
def main(faults, comments):
    """Send numbered comments and labels under each FAULT, or all of them, and check what comes out."""
    folder, started, failed = Path(tempfile.mkdtemp(prefix="earful-chaos-")), time.monotonic(), False
    print(ROW.format("fault", "comments", "labels", "lost", "duplicated", "dead letters", "recovery, s", "verdict"))
    print("|---" + "|--:" * 6 + "|---|", flush=True)
    for result in results(faults or FAULTS, folder, comments):
        problems = result.problems + ["slow to recover"] * (result.recovery_seconds >= RECOVERY_SECONDS)
        verdict = "; ".join(problems) or ("loses, as it must" if result.fault == MUST_LOSE else "ok")
        counts = (result.comments, result.labels, result.lost, result.duplicated, result.dead_letters)
        seconds = f"{result.recovery_seconds:.1f}"
        print(ROW.format(result.fault, *(f"{count:,}" for count in counts), seconds, verdict), flush=True)
        failed |= bool(problems)
    print(f"Took {(time.monotonic() - started) / 60:.1f} minutes.", file=sys.stderr)
    if failed:
        sys.exit(f"The logs are in {folder}")
    shutil.rmtree(folder)


main()

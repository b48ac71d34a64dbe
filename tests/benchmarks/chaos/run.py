"""Running faults, and judging what came of them."""

import subprocess
import traceback

from tests.benchmarks.chaos.faults import FAULTS, MUST_LOSE, WITHOUT_DUPLICATES
from tests.benchmarks.chaos.grounds import Grounds
from tests.benchmarks.chaos.trial import Trial
from tests.processes import EARFUL, without_settings


def results(names, folder, count):
    """Each fault's result. Its `problems` are what it found wrong, however long the recovery took."""
    # The starting model is built once, and not by each service while the clock runs.
    warm_up = [*EARFUL, "triage", "--format", "jsonl", "-"]
    subprocess.run(warm_up, input=b'{"text": "Hello"}', env=without_settings(), check=True, stdout=subprocess.DEVNULL)
    with Grounds(folder) as grounds:
        for name in names:
            with Trial(name, grounds, count) as trial:
                result = trial.result
                try:
                    FAULTS[name](trial)
                    trial.judge()
                except Exception as error:
                    traceback.print_exc()
                    result.problems.append(f"it did not finish: {str(error)[:200]}")
            if name in WITHOUT_DUPLICATES and result.duplicated:
                result.problems.append("it made duplicates")
            if name == MUST_LOSE:
                found = result.problems == ["something was lost"]
                result.problems = [] if found else ["the check did not find the loss", *result.problems]
            yield result

"""The short form of `python -m tests.benchmarks.chaos`. It leaves times to the full one."""

from tests.benchmarks.chaos.run import results


def test_nothing_is_lost_unless_commit_comes_before_delivery(tmp_path):
    found = {one.fault: one for one in results(["first-batch", "broker-restart", "commit-first"], tmp_path, 10_000)}

    assert [one.problems for one in found.values()] == [[], [], []]
    assert found["first-batch"].lost == found["broker-restart"].lost == 0
    assert found["commit-first"].lost > 0

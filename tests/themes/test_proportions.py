import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from earful.themes.proportions import FALSE_ALARM_CHANCE, Comparison, alarms, chance_of, interval

quickly = settings(max_examples=150, derandomize=True, deadline=None)
counts = st.integers(0, 400)


@quickly
@given(counts, counts)
def test_the_interval_is_wilsons(complaints, others):
    assume(complaints + others)
    expected = stats.binomtest(complaints, complaints + others).proportion_ci(method="wilson")
    assert interval(complaints, complaints + others) == pytest.approx(tuple(expected), abs=1e-6)


@quickly
@given(counts, counts, counts, counts)
def test_the_chance_is_never_below_fishers_and_is_close_where_it_counts(bad, good, other_bad, other_good):
    assume(bad * other_good > good * other_bad)
    exact = stats.fisher_exact([[bad, good], [other_bad, other_good]], alternative="greater").pvalue
    chance = chance_of(Comparison(bad, bad + good, other_bad, other_bad + other_good))
    assert chance >= exact * (1 - 1e-6)
    assert exact > 0.01 or chance <= exact * 1.2


def test_among_many_doctors_who_are_all_alike_an_alarm_is_rare():
    chance, trials, alarmed, uncorrected = np.random.default_rng(0), 300, 0, 0
    for _ in range(trials):
        sizes = chance.integers(1, 80, 200)
        bad = chance.binomial(sizes, 0.3)
        doctors = [
            Comparison(*map(int, (k, n, bad.sum() - k, sizes.sum() - n))) for k, n in zip(bad, sizes, strict=True)
        ]
        alarmed += bool(alarms(doctors))
        uncorrected += any(alarms([doctor]) for doctor in doctors)
    assert alarmed / trials <= FALSE_ALARM_CHANCE
    assert uncorrected / trials > 0.9


def test_a_small_difference_among_a_million_comments_is_no_alarm():
    assert chance_of(Comparison(155_000, 500_000, 150_000, 500_000)) < 1e-9
    assert not alarms([Comparison(155_000, 500_000, 150_000, 500_000)])

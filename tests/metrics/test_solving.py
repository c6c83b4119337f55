from fractions import Fraction

import numpy as np
import pytest

from passline.metrics import solving
from passline.metrics.bounds import count_bounds, proportion_bounds
from passline.metrics.solving import threshold_for_count, threshold_for_recall, threshold_for_reject_rate


def walk(thresholds, scores, units, unit_count, shows):
    shown = None
    for threshold in thresholds:
        if not shows(np.bincount(units[scores >= threshold], minlength=unit_count)):
            break
        shown = threshold
    return shown


@pytest.mark.parametrize("confident", [True, False])
@pytest.mark.parametrize("seed", range(40))
def test_each_walk_equals_a_plain_loop(seed, confident, monkeypatch):
    monkeypatch.setattr(solving, "_BLOCK", 7)
    random = np.random.default_rng(seed)
    trials = random.integers(0, random.choice([2, 4, 12]), random.integers(20, 120))
    units = np.repeat(np.arange(trials.size), random.binomial(trials, random.uniform(0.5, 1)))
    scores = np.round(random.normal(random.normal(size=trials.size)[units]), random.integers(0, 3))
    candidates = np.unique(np.append(scores, np.round(random.normal(0, 2, 10), 2)))
    target, total = Fraction(int(random.integers(1, 20)), 20), int(trials.sum())
    risk, exposure = random.choice([0.3, 0.05, 0.005]), trials + 0.25

    def rejects(counts):
        if confident:
            return proportion_bounds(counts, trials, risk).upper <= float(target)
        return Fraction(int(counts.sum()), total) <= target

    def false_positives(counts):
        if confident:
            return count_bounds(counts, exposure, 3, risk).upper <= float(target)
        return int(counts.sum()) / Fraction(exposure.sum()) <= target

    def recall(counts):
        if confident:
            return proportion_bounds(counts, trials, risk).lower >= float(target)
        return Fraction(int(counts.sum()), total) >= target

    events = scores, units
    assert threshold_for_reject_rate(*events, trials, target, risk, confident, candidates) == walk(
        candidates[::-1], *events, trials.size, rejects
    )
    assert threshold_for_count(*events, exposure, 3, target, risk, confident, candidates) == walk(
        candidates[::-1], *events, trials.size, false_positives
    )
    assert threshold_for_recall(*events, trials, target, risk, confident) == walk(
        np.unique(scores), *events, trials.size, recall
    )


@pytest.mark.parametrize(("packs", "expected"), [(597, None), (598, 0.6)])
def test_598_clean_packs_show_half_a_percent(packs, expected):
    found = threshold_for_reject_rate(
        np.array([0.4]), np.array([0]), np.ones(packs, int), Fraction(1, 200), 0.05, True, np.array([0.4, 0.6, 0.9])
    )
    assert found == expected


def test_observed_rates_are_compared_exactly():
    # In floating point 0.29 * 100 is below 29, and 0.07 * 100 is above 7.
    scores, units, trials = np.arange(100.0), np.arange(100), np.ones(100, int)
    assert threshold_for_reject_rate(scores, units, trials, Fraction("0.29"), 0.05, False, scores) == 71
    assert threshold_for_count(scores, units, 1.0 * trials, None, Fraction("0.29"), 0.05, False, scores) == 71
    assert threshold_for_recall(scores, units, trials, Fraction("0.07"), 0.05, False) == 93


@pytest.mark.parametrize("confident", [True, False])
def test_without_events_or_trials(confident):
    none, half, candidates = (np.empty(0), np.empty(0, int)), Fraction(1, 2), np.array([0.2, 0.7])
    trials = np.ones(50, int)
    assert threshold_for_reject_rate(*none, trials, half, 0.05, confident, candidates) == 0.2
    assert threshold_for_count(*none, 1.0 * trials, 2, half, 0.05, confident, candidates) == 0.2
    assert threshold_for_recall(*none, trials, half, 0.05, confident) is None
    assert threshold_for_reject_rate(*none, trials, half, 0.05, confident, np.empty(0)) is None
    assert threshold_for_reject_rate(*none, 0 * trials, half, 0.05, confident, candidates) is None
    assert threshold_for_count(*none, 0.0 * trials, 2, half, 0.05, confident, candidates) is None


def test_a_count_is_not_shown_with_confidence_without_a_burst():
    none = np.empty(0), np.empty(0, int)
    assert threshold_for_count(*none, np.ones(50), None, Fraction(1), 0.05, True, np.array([0.2])) is None

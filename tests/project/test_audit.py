"""A quick, seeded part of the audit."""

import audit
import exact_sizes
import guarantee_checks
import interval_checks
import numpy as np
import pytest
import settings
import small_study_checks

import cutwise as cw
from cutwise._design.independent.error_rates import RateProver

pytestmark = pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")
REPEATS = 60
PART = {
    "guarantees": ["a tenth missed, 49", "over 1.88", "kept 1 in 40", "15 clusters"],
    "production": ["a tenth missed, 49", "over 1.41"],
    "one-sample": ["mislabelled", "probabilities, 20", "300 + 2,700", "exp(−", "10 mixed", "three"],
    "two-sample": ["10 + 1,000", "a tenth missed, 49", "over 1.88", "10 mixed"],
    "on-average": ["a tenth missed, 49", "kept 1 in 40", "15 clusters"],
    "one-score": ["five levels, 20"],
    "two-scores": ["over the target, 20"],
    "centres": ["heavy tails"],
    "risks": ["three rows", "a common outcome"],
    "classes": ["confidently wrong"],
    "labels": ["older model's alerts labelled", "top 5 not", "half unlabelled at random"],
    "similar": ["correlation 0.98", "in clusters"],
    "scarce": ["chance: the same, with 8%", "strata: the same, with scores in steps"],
    "scarce-intervals": ["strata: a judge who", "chance: a chance that rises"],
    "picked": ["49% at every", "FPR 0.5%", "FNR 20%", "NPV 90%", "2,000 rows"],
    "several": ["whole numbers", "useless score"],
    "follow-up": ["come late", "as strata"],
    "follow-up-intervals": ["whole years", "hazard 0.02"],
    "class-means": ["3 classes", "correlation 0.95"],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "name"), [(table, name) for table, names in PART.items() for name in names]
)
def test_no_row_falls_short(table, name):
    (setting,) = (one for one in audit.settings_of(table) if name in str(one))
    found = audit.outcomes(table, setting, REPEATS)
    assert all(len(own) == REPEATS for own in found.values())
    assert audit.shortfalls(table, found) == {}


def limits_on_rates(name):
    """Enough repeats to tell 5% from 10%, which only the quickest check can have."""
    (setting,) = (one for one in audit.settings_of("guarantees") if name in str(one))
    return audit.outcomes("guarantees", setting, 1000, only=[guarantee_checks.error_rates])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a tenth missed, 49", "exp(−", "15 clusters", "a registry"])
def test_no_limit_on_a_rate_falls_short_in_1000_samples(name):
    assert audit.shortfalls("guarantees", limits_on_rates(name)) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exp(−", "exp(1.5"])
def test_intervals_cover_when_weights_have_a_long_tail(name):
    (setting,) = (one for one in audit.settings_of("two-sample") if name in str(one))
    checks = [interval_checks.areas, interval_checks.prevalence, small_study_checks.calibration]
    checks += [small_study_checks.validation, small_study_checks.paired_tests]
    assert audit.shortfalls("two-sample", audit.outcomes("two-sample", setting, 300, checks)) == {}


@pytest.mark.parametrize("kind", [cw.MaxFPR, cw.MaxFNR, cw.MaxAlertRate])
def test_exact_sizes_are_just_within_the_promise(kind):
    *sizes, mean = exact_sizes.worst(kind, 0.05, range(55, 160, 2))
    assert all(0.049 < size <= 0.05 for size in sizes) and mean == pytest.approx(0.05)


def test_a_limit_that_is_broken_twice_as_often_fails_both(monkeypatch):
    search = RateProver.search
    monkeypatch.setattr(RateProver, "search", lambda own, delta: search(own, 2 * delta))
    assert audit.shortfalls("guarantees", limits_on_rates("10 + 1,000"))
    assert exact_sizes.worst(cw.MaxFPR, 0.05, range(55, 160, 2))[0] > 0.09


def test_the_audit_would_see_a_false_promise():
    one_in_ten = np.arange(2000) % 10 == 0
    assert audit.shortfalls("guarantees", {"x": one_in_ten * 1.0}) == {"x": 0.1}
    assert audit.shortfalls("one-sample", {"x": ~one_in_ten * 1.0}) == {"x": pytest.approx(0.1)}


@pytest.mark.parametrize(
    ("population", "prevalence", "want"),
    [
        (settings.SUBTYPE, 50 / 1050, (0.972349, 0.096990, 0.971381)),
        (settings.NARROW, 1000 / 1050, (0.950268, 0.052216, 0.993235)),
        (settings.MISLABELLED, 5 / 6, (0.977755, 0.078059, 0.977763)),
    ],
)
def test_the_truth_agrees_with_numerical_integration(population, prevalence, want):
    partial = population.partial_auc(max_fpr=0.1)
    found = population.auc, partial, population.average_precision(prevalence)
    assert found == pytest.approx(want, abs=1e-4)

"""Rates at a target, the equal error rate, and the table of all cut-offs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from settings import EASY, JUST_OVER, JUST_UNDER
from small_study_checks import true_point
from support import TIED, at_most, binormal, samples, slow_cells
from worlds import World

import cutwise as cw
from cutwise._analyse.rates import equal_error
from cutwise._analyse.rates.threshold_table import ThresholdTable

RATES = [
    name
    for name in ThresholdTable.__annotations__
    if f"{name}_low" in ThresholdTable.__annotations__
]


def slow_tables(y, x, w=None):
    calls = [np.zeros(len(x), bool), *(x >= score for score in np.unique(x)[::-1])]
    return np.array([slow_cells(y, called, w) for called in calls]).T


@given(samples(), st.integers(1, 19), st.booleans())
def test_the_value_is_that_of_the_best_real_threshold(sample, twentieths, weighted):
    (y, x), share = sample, twentieths / 20
    w = 1 + np.arange(len(y)) % 3 if weighted else None
    counts, (tp, fp, fn, tn) = cw.tabulate(y, x, sample_weight=w), slow_tables(y, x, w)
    tpr, tnr = tp / (tp + fn), tn / (fp + tn)
    for name, target, want in (
        ("sensitivity", "fpr", tpr[20 * fp <= twentieths * (fp + tn)]),
        ("recall", "specificity", tpr[20 * tn >= twentieths * (fp + tn)]),
        ("specificity", "sensitivity", tnr[20 * tp >= twentieths * (tp + fn)]),
        ("sensitivity", "alert_rate", tpr[20 * (tp + fp) <= twentieths * (tp + fp + fn + tn)]),
    ):
        found = cw.rate_at(counts, name, **{target: share})
        assert found.value == pytest.approx(want.max())
        assert 0 <= found.low <= found.value <= found.high <= 1 and found.low < found.high


def test_an_alert_rate_is_at_the_stated_prevalence():
    counts = cw.tabulate([0, 0, 0, 1, 1, 1], [1, 2, 3, 1, 2, 3], frequency=[70, 20, 10, 10, 20, 70])
    assert cw.rate_at(counts, "sensitivity", alert_rate=0.4).value == 0.7
    found = cw.rate_at(counts, "ppv", alert_rate=0.4, prevalence=0.1)
    assert found.value == pytest.approx(0.09 / (0.09 + 0.27))


@pytest.mark.parametrize(
    ("population", "n_pos", "n_neg"),
    [(EASY, 25, 60), (JUST_OVER, 200, 200), (JUST_UNDER, 200, 200)],
)
def test_the_interval_counts_the_thresholds_uncertainty(population, n_pos, n_neg, rng):
    truth, y = true_point(population, 0.5, "specificity", 0.9), np.arange(n_pos + n_neg) < n_pos
    misses = []
    for _ in range(250):
        x = population.rounded(population.unrounded(y, rng.random(len(y))))
        found = cw.rate_at(cw.tabulate(y, x), "sensitivity", specificity=0.9)
        misses.append(not found.low <= truth.sensitivity <= found.high)
    assert np.mean(misses) <= at_most(0.06, 250)


def test_a_large_tie_on_the_target_keeps_the_interval_of_each_side():
    # The middle level holds 12.5% of the negatives, so it meets the target in about 1 draw of 8.
    y, x = [1, 1, 0, 0], [1, 0, 1, 0]
    counts = cw.tabulate([*y, 1], [*x, 2], frequency=[100, 60, 25, 175, 40])
    found = cw.rate_at(counts, "sensitivity", fpr=0.1)
    assert found.value == 0.2
    assert found.low == pytest.approx(special.betaincinv(40, 160.5, 0.025), abs=0.005)
    assert found.high == pytest.approx(special.betaincinv(140.5, 60, 0.975), abs=0.007)


def test_in_large_samples_the_widths_are_those_of_the_delta_method(rng):
    n, cut = 200_000, special.ndtri(0.9)
    counts = World(n, n, 1.5).counts(rng)
    tpr, slope = special.ndtr(1.5 - cut), np.exp(1.5 * cut - 1.5**2 / 2)
    want = np.sqrt((tpr * (1 - tpr) + slope**2 * 0.09) / n)
    assert cw.rate_at(counts, "recall", fpr=0.1).std_error == pytest.approx(want, rel=0.15)
    eer, found = special.ndtr(-0.75), cw.equal_error_rate(counts)
    assert found.std_error == pytest.approx(np.sqrt(eer * (1 - eer) / (2 * n)), rel=0.15)
    assert found.low < eer < found.high


def test_too_few_cases_to_bound_the_threshold_get_a_note():
    def at(n):
        return cw.rate_at(cw.tabulate([0, 1], [0, 1], frequency=[50, n]), "fpr", sensitivity=0.9)

    # The added half case weighs over a tenth in 2.5% of draws when there are 24 others.
    assert at(20).high == 1 and "short of calling everyone positive" in at(20).notes[0]
    assert at(30).high < 1 and not at(30).notes


@pytest.mark.parametrize("targets", [{}, {"fpr": 0.1, "sensitivity": 0.9}, {"fpr": 10}])
def test_it_takes_one_target(targets):
    with pytest.raises(cw.InputError, match=r"one target|give 0\.1"):
        cw.rate_at(cw.tabulate([0, 1], [0, 1]), "recall", **targets)


@given(samples())
def test_the_equal_error_rate_is_where_the_curve_crosses(sample):
    tp, fp, fn, tn = slow_tables(*sample)
    fpr, fnr, found = fp / (fp + tn), fn / (tp + fn), cw.equal_error_rate(cw.tabulate(*sample))
    i = np.argmax(fpr >= fnr)
    along = (fnr[i - 1] - fpr[i - 1]) / (fpr[i] - fpr[i - 1] + fnr[i - 1] - fnr[i])
    assert found.value == pytest.approx(fpr[i - 1] + along * (fpr[i] - fpr[i - 1]), abs=1e-12)
    assert 0 <= found.low <= found.value <= found.high <= 1 and found.low < found.high


@pytest.mark.parametrize("prevalence", [None, 0.05])
@pytest.mark.parametrize("design", [None, "frequency", "sample_weight", "cluster"])
def test_each_row_of_the_table_is_the_confusion_there(design, prevalence, rng):
    y, x = binormal(rng, 60, 90)
    options = {design: rng.integers(1, 60 if design == "cluster" else 4, 150)} if design else {}
    counts = cw.tabulate(y, -(2 * x).round(), lower_is_positive=True, **options)
    # Where classes are correlated, a ratio's closed form differs a little from the search.
    close = {"rel": 0.03 if design == "cluster" else 1e-3, "nan_ok": True}
    for given_ones in None, [0.5, -100, -3]:
        table = cw.threshold_table(counts, given_ones, prevalence=prevalence).to_table()
        for i, threshold in enumerate(table["threshold"]):
            want = cw.confusion(counts, threshold, prevalence=prevalence)
            assert [table[cell][i] for cell in ("tp", "fp", "fn", "tn")] == list(want._cells)
            for name in RATES:
                found = [table[name + suffix][i] for suffix in ("", "_low", "_high")]
                own = want.interval(name)
                assert found == pytest.approx([own.value, own.low, own.high], **close)


@given(samples(TIED))
def test_the_table_has_every_score_with_its_alert_rate_and_lift(sample):
    y, x = sample
    table = cw.threshold_table(cw.tabulate(y, x))
    assert table.threshold.tolist() == np.unique(x)[::-1].tolist()
    assert table.alert_rate == pytest.approx([np.mean(x >= t) for t in table.threshold])
    assert table.lift == pytest.approx([y[x >= t].mean() / y.mean() for t in table.threshold])


def test_the_table_names_levels_and_keeps_large_integers():
    counts = cw.tabulate([0, 1, 1], ["low", "mid", "high"], levels=["low", "mid", "high"])
    assert cw.threshold_table(counts).to_table()["level"] == ["high", "mid", "low"]
    assert cw.threshold_table(counts, "mid").tp.tolist() == [2]
    large = cw.tabulate([0, 1], [2**62, 2**62 + 1])
    assert cw.threshold_table(large, [2**62 + 1]).to_dict()["threshold"] == [2**62 + 1]
    assert cw.threshold_table(large, [2**62 + 1]).fp.tolist() == [0]


def test_the_table_warns_of_a_threshold_that_float32_rounds_onto_a_score():
    counts = cw.tabulate([0, 1, 0, 1], np.float32([0.1, 0.7, 0.3, 0.9]))
    with pytest.warns(cw.CutwiseWarning, match="which the threshold 0.7 calls negative"):
        assert cw.threshold_table(counts, [0.2, 0.5, 0.7, 1e300]).tp.tolist() == [2, 2, 1, 0]


@given(st.integers(0, 2**32), st.sampled_from([0.1, 1.96, 4.0]))
def test_the_equal_error_rates_limit_is_the_last_plausible_rate(seed, z):
    rng = np.random.default_rng(seed)
    errors, sizes = rng.random((2, 5)).round(rng.integers(3)), 10 ** rng.uniform(0, 4, (2, 1))
    e = np.linspace(0, 1, 2001)
    short = np.maximum(e[:, None, None] - errors - 0.5 / sizes, 0)
    plausible = (sizes * short**2).sum(axis=1).min(axis=1) <= z**2 * e * (1 - e)
    found = equal_error._upper_limit(errors, sizes, 0.0, z)
    assert found == pytest.approx(e[plausible].max(), abs=0.00051)

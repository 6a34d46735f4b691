"""The means over classes. test_audit.py has their coverage."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from support import class_scores

import cutwise as cw

PEERS = {"auc": roc_auc_score, "average_precision": average_precision_score}
EACH = [(kind, area) for kind in ("macro", "weighted") for area in PEERS]


def test_values_are_scikit_learns(rng):
    y, p = class_scores(rng, 300, range(4))
    flags, weights = y[:, None] == np.arange(4), rng.uniform(0.5, 2, 300)
    for truth in y, flags:
        means = cw.evaluate(cw.tabulate_classes(truth, p.round(1), sample_weight=weights)).means
        for kind, area in EACH:
            want = PEERS[area](flags, p.round(1), average=kind, sample_weight=weights)
            assert means[kind][area].value == pytest.approx(want, abs=1e-12)


@pytest.mark.parametrize(("kind", "area"), EACH)
def test_the_standard_error_is_the_jackknifes(rng, kind, area):
    flags = rng.normal(size=(400, 1)) + rng.normal(size=(400, 3)) > [0, 0.5, 1]
    p = rng.normal(size=(400, 1)) + 0.5 * rng.normal(size=(400, 3)) + flags * [2, 1, 0.5]
    score = getattr(cw.metrics, PEERS[area].__name__)
    without = [score(np.delete(flags, i, 0), np.delete(p, i, 0), average=kind) for i in range(400)]
    found = cw.evaluate(cw.tabulate_classes(flags, p)).means[kind][area]
    assert found.std_error == pytest.approx(np.std(without) * 399**0.5, rel=0.05)


def test_copies_of_one_label_are_worth_no_more_than_it(rng):
    y = rng.random(500) < 0.4
    x = rng.normal(size=500) + y
    one = cw.auc(cw.tabulate(y, x))
    mean = cw.evaluate(cw.tabulate_classes(np.tile(y, (8, 1)).T, np.tile(x, (8, 1)).T)).means
    found = mean["macro"]["auc"]
    assert found.std_error == pytest.approx(one.std_error)
    assert (found.low, found.high) == pytest.approx((one.low, one.high), abs=0.004)


def test_frequencies_are_repeated_rows_and_clusters_of_copies_add_nothing(rng):
    y, p = class_scores(rng, 200)
    times = rng.integers(1, 4, 200)

    def means(*cases, **design):
        found = cw.evaluate(cw.tabulate_classes(*cases, **design)).means
        return np.array(
            [[*map(found[k][a].to_dict().get, ("std_error", "low", "high"))] for k, a in EACH]
        )

    repeated = means(y.repeat(times), p.repeat(times, axis=0))
    assert means(y, p, frequency=times) == pytest.approx(repeated)
    tripled = means(y.repeat(3), p.repeat(3, axis=0), cluster=np.arange(600) // 3)
    assert tripled[:, 0] == pytest.approx(means(y, p)[:, 0])


def test_a_class_without_cases_is_left_out(rng):
    y, p = class_scores(rng, 100)
    found = cw.evaluate(
        cw.tabulate_classes(y, np.c_[p, p[:, 0]], classes=["cat", "dog", "fox", "owl"])
    )
    assert found.means == cw.evaluate(cw.tabulate_classes(y, p)).means
    assert "No case has the class 'owl'" in str(found)
    with pytest.raises(cw.InputError, match="by= is for a table"):
        cw.evaluate(cw.tabulate_classes(y, p), by="site")

import numpy as np
import pytest
from scipy import stats
from support import at_most, binormal
from worlds import World

import cutwise as cw

RULE = cw.choose_threshold(cw.tabulate([0] * 100, range(100)), cw.MaxFPR(0.05))


def negatives(wrong, n, **more):
    return cw.tabulate([0, 0], [200, 0], frequency=[wrong, n - wrong], **more)


@pytest.mark.parametrize("wrong", range(20))
def test_the_verdict_is_the_exact_binomial_tests(wrong):
    want = "inconclusive"
    if stats.binom.cdf(wrong, 200, 0.05) <= 0.05:
        want = "holds"
    elif stats.binom.sf(wrong - 1, 200, 0.05) < 0.05:
        want = "violated"
    assert cw.check(RULE, negatives(wrong, 200)).status == want


def test_the_level_is_split_among_groups_and_an_absent_group_is_inconclusive():
    rules = cw.choose_thresholds(
        dict.fromkeys("ab", cw.tabulate([0] * 100, range(100))), cw.MaxFPR(0.05)
    )
    assert cw.check(rules, {"a": negatives(0, 60), "b": negatives(0, 500)}).status == "inconclusive"
    assert cw.check(rules, {"a": negatives(0, 72), "b": negatives(0, 500)}).status == "holds"
    assert cw.check(rules, {"a": negatives(0, 500)}).status == "inconclusive"
    assert cw.check(rules, {"a": negatives(90, 500)}).status == "violated"
    with pytest.raises(cw.InputError, match="group 'c'"):
        cw.check(rules, {"c": negatives(0, 500)})


@pytest.mark.parametrize("cluster_size", [0, 5])
@pytest.mark.parametrize("predictive", [False, True])
def test_wrong_verdicts_are_rare_and_clear_cases_are_seen(rng, cluster_size, predictive):
    world = World(1000, 1000, 2.5, cluster_size=cluster_size)
    rule = cw.choose_threshold(
        world.counts(rng), cw.MinPrecision(0.7, prevalence=0.2) if predictive else cw.MaxFPR(0.1)
    )
    truth = world.confusion(rule.threshold, 0.2)

    def verdicts(limit, repeats):
        goal = cw.MinPrecision(limit, prevalence=0.2) if predictive else cw.MaxFPR(limit)
        moved = type(rule)(**vars(rule) | {"goal": goal})
        return np.array([cw.check(moved, world.counts(rng)).status for _ in range(repeats)])

    on_the_limit = verdicts(
        truth.precision if predictive else truth.fpr, 60 if cluster_size else 300
    )
    for status in "holds", "violated":
        assert np.mean(on_the_limit == status) <= at_most(0.05, len(on_the_limit))
    assert set(verdicts(0.4 if predictive else 0.25, 5)) == {"holds"}
    assert set(verdicts(0.99 if predictive else 0.002, 5)) == {"violated"}


def test_what_check_refuses(rng):
    y, x = binormal(rng, 300, 300)
    counts = cw.tabulate(y, x)
    clustered = cw.choose_threshold(cw.tabulate(y, x, cluster=np.arange(600) // 2), cw.MaxFPR(0.1))
    for rule, new, message in (
        (cw.choose_threshold(counts, cw.Youden()), counts, "no limit"),
        (RULE, negatives(0, 100, lower_is_positive=True), "other direction"),
        (clustered, counts, "cluster="),
    ):
        with pytest.raises(cw.InputError, match=message):
            cw.check(rule, new)


def test_only_false_alarms_violate_a_floor_on_precision(rng):
    goal = cw.MinPrecision(0.8, prevalence="sample")
    rule = cw.choose_threshold(cw.tabulate(*binormal(rng, 500, 500, 3)), goal)
    assert cw.check(rule, cw.tabulate([0] * 50, [9] * 50)).status == "violated"
    assert cw.check(rule, cw.tabulate([1] * 50, [9] * 50)).status == "inconclusive"


def test_another_positive_label_is_pointed_out(rng):
    y, x = binormal(rng, 100, 100)
    before = cw.tabulate(y, x, pos_label=False, lower_is_positive=True)
    rule = cw.choose_threshold(before, cw.MaxFPR(0.1))
    forgotten = cw.tabulate(y, x, lower_is_positive=True)
    for use in lambda: cw.check(rule, forgotten), lambda: cw.diagnose_shift(before, forgotten):
        with pytest.warns(cw.CutwiseWarning, match="was False, but in the new cases it is 1"):
            use()
    named = cw.tabulate(np.where(y, "ill", "well"), x, pos_label="well", lower_is_positive=True)
    assert cw.check(rule, named).status != "violated"


def test_a_misspelt_label_on_one_class_is_pointed_out():
    with pytest.warns(cw.CutwiseWarning, match="count as negatives"):
        cw.tabulate(["malignant"], [1], pos_label="malignent")
    assert cw.tabulate(["normal"], [1], pos_label="abnormal").n_neg == 1

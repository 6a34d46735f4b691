"""A quick, seeded version of the coverage study."""

import intervals
import numpy as np
import pytest
from support import at_most
from worlds import World

import cutwise as cw


@pytest.mark.parametrize("world", intervals.AUC_WORLDS, ids=str)
def test_the_default_auc_interval_covers_where_the_plain_one_does_not(world):
    assert intervals.auc_coverage(world, 1500) >= 0.935


@pytest.mark.parametrize("world", intervals.WORLDS, ids=str)
def test_every_interval_covers(world):
    found = intervals.coverage(world, 200)
    assert found.pop("`roc_band`, whole curve") >= 0.95
    assert found.pop('`auc`, "delong"') >= 0.85
    assert {name: share for name, share in found.items() if 1 - share > at_most(0.05, 200)} == {}


def test_intervals_are_no_wider_than_they_need_be(rng):
    world = World(1000, 1000, 1.5)
    samples = [world.counts(rng) for _ in range(300)]
    for statistic in (
        cw.auc,
        lambda c: cw.average_precision(c, prevalence=0.5),
        lambda c: cw.partial_auc(c, max_fpr=0.2),
        lambda c: cw.confusion(c, 1, prevalence=0.02).interval("precision"),
        lambda c: cw.confusion(c, 1).interval("mcc"),
    ):
        found = [statistic(counts) for counts in samples]
        assert np.mean([e.high - e.low for e in found]) < 1.25 * 3.92 * np.std(
            [e.value for e in found]
        )
    band = cw.roc_band(samples[0])
    assert np.interp(0.3, band.fpr, band.high - band.low) < 0.2

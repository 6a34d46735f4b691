"""The intervals that are not defaults, and the defaults' price. Rewrites docs/intervals.md."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from interval_checks import holds
from tables import markdown, publish
from worlds import World, separation_for

import cutwise as cw

WORLDS = [
    World(m, n, separation_for(a))
    for m, n, a in [(30, 30, 0.75), (30, 30, 0.95), (20, 200, 0.95), (100, 100, 0.99)]
]
EASY = World(100, 100, 1.53)
AREAS = {
    "`auc`": cw.auc,
    "`partial_auc` to an FPR of 0.1": lambda counts: cw.partial_auc(counts, max_fpr=0.1),
    "`average_precision`": cw.average_precision,
}


def _trial(world, rng):
    counts = world.counts(rng)
    for method in "score", "delong", "bootstrap":
        yield holds(cw.auc(counts, method=method, n_resamples=199, rng=rng), world.auc)
    sensitivity = cw.confusion(counts, 1).interval("sensitivity", method="wilson")
    yield holds(sensitivity, world.rates(1)[1])


def coverage(world, repeats=1000):
    rng = np.random.default_rng(1)
    return np.nanmean([list(_trial(world, rng)) for _ in range(repeats)], axis=0)


def widths(statistic, repeats=1000):
    """The interval's mean width in the easy case, and that of the plain value ± z·SE."""
    rng = np.random.default_rng(2)
    found = [statistic(EASY.counts(rng)) for _ in range(repeats)]
    return np.mean([(e.high - e.low, 3.92 * e.std_error) for e in found], axis=0)


if __name__ == "__main__":
    rows = [["positives + negatives", "`auc`", '"delong"', '"bootstrap"', 'sensitivity, "wilson"']]
    with ProcessPoolExecutor() as pool:
        for world, found in zip(WORLDS, pool.map(coverage, WORLDS), strict=True):
            rows.append([world, *(f"{100 * share:.1f}" for share in found)])
    publish("intervals.md", "other methods", markdown(rows))
    rows = [["interval", "its width", "that of ± z·SE"]]
    rows += [[name, *(f"{w:.3f}" for w in widths(area))] for name, area in AREAS.items()]
    publish("intervals.md", "widths", markdown(rows))

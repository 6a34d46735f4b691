"""How often each 95% interval holds the truth. Rewrites the tables in docs/intervals.md."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from tables import markdown, publish
from worlds import World, separation_for

import cutwise as cw

AUC_WORLDS = [
    World(m, n, separation_for(a))
    for m, n, a in [(30, 30, 0.75), (30, 30, 0.95), (20, 200, 0.95), (100, 100, 0.99)]
]
WORLDS = [
    World(20, 40, 1.5),
    World(500, 2000, 1.5),
    World(60, 120, 1.5, step=1),
    World(100, 200, 1.5, cluster_size=5),
    World(100, 200, 1.5, weighted=True),
]
THRESHOLD, STATED = 1.0, 0.02


def holds(estimate, truth):
    """An undefined interval promises nothing, and counts as neither right nor wrong."""
    return np.nan if np.isnan(estimate.low) else estimate.low <= truth <= estimate.high


def auc_coverage(world, repeats, method="score"):
    rng, truth = np.random.default_rng(1), world.auc
    return np.mean([holds(cw.auc(world.counts(rng), method=method), truth) for _ in range(repeats)])


def _trial(world, rng, truth, slow):
    y, x, design = world.rows(rng)
    counts, mixed = cw.tabulate(y, x, **design), world.counts(rng, real_mix=True)
    yield "`auc`", holds(cw.auc(counts), world.auc)
    yield '`auc`, "delong"', holds(cw.auc(counts, method="delong"), world.auc)
    if slow:
        found = cw.auc(counts, method="bootstrap", n_resamples=399, rng=rng)
        yield '`auc`, "bootstrap"', holds(found, world.auc)
        found = cw.bootstrap(
            counts, lambda c: cw.confusion(c, THRESHOLD).balanced_accuracy, n_resamples=399, rng=rng
        )
        yield "`bootstrap` of balanced accuracy", holds(found, truth["sample"].balanced_accuracy)
    yield "`partial_auc`, FPR to 0.2", holds(cw.partial_auc(counts, max_fpr=0.2), truth["partial"])
    mirrored = cw.tabulate(~y, -x, **design)
    yield (
        "`partial_auc`, sensitivity from 0.8",
        holds(cw.partial_auc(mirrored, min_sensitivity=0.8), truth["partial"]),
    )
    yield "`average_precision`", holds(cw.average_precision(mixed), truth["ap"])
    yield (
        "`average_precision` at 2%",
        holds(cw.average_precision(counts, prevalence=STATED), truth["stated ap"]),
    )
    table = cw.confusion(mixed, THRESHOLD)
    stated = cw.confusion(counts, THRESHOLD, prevalence=STATED)
    for name in (
        "sensitivity",
        "specificity",
        "precision",
        "npv",
        "accuracy",
        "balanced_accuracy",
        "f1",
        "mcc",
        "lr_positive",
        "lr_negative",
    ):
        yield name, holds(table.interval(name), getattr(truth["sample"], name))
    yield (
        'sensitivity, "wilson"',
        holds(table.interval("sensitivity", method="wilson"), truth["sample"].sensitivity),
    )
    for name in ("precision", "npv", "accuracy", "f1", "mcc"):
        yield f"{name} at 2%", holds(stated.interval(name), getattr(truth["stated"], name))
    band = cw.roc_band(counts)
    curve = np.interp(band.fpr, *world.curve)
    yield (
        "`roc_band`, whole curve",
        bool(((band.low <= curve + 1e-9) & (curve <= band.high + 1e-9)).all()),
    )
    if not world.step:
        found = cw.compare(y, x, x + rng.normal(size=len(x)), **design)
        yield "`compare`", holds(found.difference, world.auc - truth["noisier"])
    yield "`compare_unpaired`", holds(cw.compare_unpaired(counts, world.counts(rng)).difference, 0)


def coverage(world, repeats, slow_every=0):
    rng, found = np.random.default_rng(2), defaultdict(list)
    truth = {
        "partial": world.partial_auc(0.2),
        "ap": world.average_precision(world.prevalence),
        "stated ap": world.average_precision(STATED),
        "sample": world.confusion(THRESHOLD, world.prevalence),
        "stated": world.confusion(THRESHOLD, STATED),
        "noisier": World(1, 1, world.separation / 2**0.5).auc,
    }
    for i in range(repeats):
        for name, held in _trial(world, rng, truth, slow_every and i % slow_every == 0):
            found[name].append(held)
    return {name: np.nanmean(held) for name, held in found.items()}


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        rows = [["positives + negatives", "default", '"delong"']]
        columns = [
            pool.map(partial(auc_coverage, repeats=4000, method=m), AUC_WORLDS)
            for m in ("score", "delong")
        ]
        rows += [[w, f"{a:.3f}", f"{b:.3f}"] for w, a, b in zip(AUC_WORLDS, *columns, strict=True)]
        publish("intervals.md", "auc coverage", markdown(rows))
        found = list(pool.map(partial(coverage, repeats=1000, slow_every=4), WORLDS))
    rows = [["interval", *WORLDS]]
    rows += [
        [name, *(f"{own[name]:.2f}" if name in own else "" for own in found)] for name in found[0]
    ]
    publish("intervals.md", "coverage", markdown(rows))

"""Populations with many classes or labels. Each is a large table that samples are drawn from with
replacement, so that its own rates and areas are the exact truth.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

import cutwise as cw

ROWS = 400_000


class Drawn(NamedTuple):
    y: np.ndarray
    p: np.ndarray
    options: dict

    def counts(self):
        return cw.tabulate_classes(self.y, self.p, classes=range(self.p.shape[1]), **self.options)

    def top(self):
        return cw.tabulate_top(self.y, self.p, classes=range(self.p.shape[1]), **self.options)


@dataclass(frozen=True, eq=False)
class ClassWorld:
    """Class k has a share in proportion to 1 / (k + 1), and the noise has heavy tails."""

    name: str
    n: int
    n_classes: int
    signal: float = 4.0
    correlation: float | None = None
    """If given, a case has many labels, whose presence and noise both have this correlation."""
    mislabelled: float = 0.0
    decimals: int | None = None
    cluster_size: int = 1
    thinning: int = 1
    """The two commonest classes are kept one in this many, and weighted."""
    only: tuple = ()

    def __str__(self):
        return f"{self.name}, {self.n:,} cases"

    def _noise(self, rng):
        noise = rng.standard_t(5, (ROWS, self.n_classes))
        if self.cluster_size > 1:
            noise = (noise + noise[:: self.cluster_size].repeat(self.cluster_size, axis=0)) / 2**0.5
        return noise

    def _one_class_each(self, rng, shares):
        y = rng.choice(self.n_classes, ROWS // self.cluster_size, p=shares / shares.sum())
        y, logits = y.repeat(self.cluster_size), self._noise(rng)
        is_wrong = rng.random(ROWS) < self.mislabelled
        looks_like = np.where(is_wrong, rng.integers(self.n_classes, size=ROWS), y)
        logits[np.arange(ROWS), looks_like] += self.signal * np.linspace(1.2, 0.8, len(shares))[y]
        return y, special.softmax(logits + np.log(shares), axis=1)

    def _many_labels(self, rng, shares):
        def correlated(noise):
            common = rng.normal(size=(ROWS, 1))
            return self.correlation**0.5 * common + (1 - self.correlation) ** 0.5 * noise

        y = correlated(rng.normal(size=(ROWS, self.n_classes))) < special.ndtri(0.4 * shares**0.5)
        is_missed = rng.random((ROWS, 1)) < self.mislabelled
        return y, special.expit(correlated(self._noise(rng)) + self.signal * (y & ~is_missed) - 2)

    @cached_property
    def table(self):
        make = self._one_class_each if self.correlation is None else self._many_labels
        y, p = make(np.random.default_rng(0), 1 / np.arange(1, self.n_classes + 1))
        return y, p if self.decimals is None else p.round(self.decimals)

    def draw(self, rng):
        (y, p), size, options = self.table, self.cluster_size, {}
        firsts = size * rng.integers(ROWS // size, size=self.n // size)
        rows = (firsts[:, None] + np.arange(size)).ravel()
        if size > 1:
            options["cluster"] = np.arange(len(rows)) // size
        if self.thinning > 1:
            weight = np.where(y[rows] < 2, self.thinning, 1)
            kept = rng.random(len(rows)) * weight < 1
            rows, options["sample_weight"] = rows[kept], weight[kept]
        return Drawn(y[rows], p[rows], options)

    @cached_property
    def _sorted_scores(self):
        """Of the positives and the negatives: for each class, and under None for the top one."""
        y, p = self.table
        pairs = {k: (y == k if y.ndim == 1 else y[:, k], p[:, k]) for k in range(self.n_classes)}
        if y.ndim == 1:
            pairs[None] = p.argmax(axis=1) == y, p.max(axis=1)
        return {k: (np.sort(x[own]), np.sort(x[~own])) for k, (own, x) in pairs.items()}

    def confusion(self, position, threshold):
        """The truth at a threshold."""
        positives, negatives = self._sorted_scores[position]
        fn, tn = int(positives.searchsorted(threshold)), int(negatives.searchsorted(threshold))
        return cw.Confusion(tp=len(positives) - fn, fp=len(negatives) - tn, fn=fn, tn=tn)

    @cached_property
    def means(self):
        scores = {
            "auc": cw.metrics.roc_auc_score,
            "average_precision": cw.metrics.average_precision_score,
        }
        y, p = self.table
        flags = y if y.ndim == 2 else y[:, None] == np.arange(self.n_classes)
        return {
            kind: {area: score(flags, p, average=kind) for area, score in scores.items()}
            for kind in ("macro", "weighted")
        }


UNEQUAL = ClassWorld("20 unequal classes", 12_000, 20, only=("rates", "answers"))
CORRELATED = ClassWorld("10 labels, correlation 0.6", 3000, 10, 3, correlation=0.6)
FOR_LIMITS = [
    UNEQUAL,
    CORRELATED,
    ClassWorld("8 classes, scores to two decimals", 3000, 8, decimals=2),
    ClassWorld("5 classes, 3% confidently wrong", 1500, 5, 7, mislabelled=0.03),
    ClassWorld("4 classes, clusters of 4", 6000, 4, cluster_size=4, only=("rates", "answers")),
    ClassWorld("6 classes, the commonest kept 1 in 5", 6000, 6, thinning=5),
]
FOR_MEANS = [
    ClassWorld("20 unequal classes", 1000, 20),
    ClassWorld("50 unequal classes, weak scores", 1000, 50, 1.5),
    ClassWorld("3 classes", 60, 3, 2),
    ClassWorld("10 classes, nearly perfect, 1% mislabelled", 300, 10, 10, mislabelled=0.01),
    ClassWorld("10 labels, correlation 0.6", 300, 10, 2, correlation=0.6),
    ClassWorld("10 labels, correlation 0.95, 2% missed in all", 300, 10, 8, 0.95, 0.02),
    ClassWorld("5 classes, clusters of 4", 400, 5, 2, cluster_size=4),
    ClassWorld("6 classes, the commonest kept 1 in 5", 1000, 6, 2, thinning=5),
]

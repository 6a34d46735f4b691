"""Populations with known truth, and ways of sampling them. The tests use these too."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

import cutwise as cw


@dataclass(frozen=True)
class World:
    """Negatives N(0, 1) and positives N(separation, 1).

    `step` rounds the scores, which ties them. `cluster_size` draws rows in clusters of one class
    with correlation 0.7. `weighted` keeps cases with a chance that depends on their score, and
    weights them by its inverse.
    """

    n_pos: int
    n_neg: int
    separation: float
    step: float = 0
    cluster_size: int = 0
    weighted: bool = False

    def __str__(self):
        design = ["ties"] * bool(self.step) + ["weights"] * self.weighted
        design += [f"clusters of {self.cluster_size}"] * bool(self.cluster_size)
        return ", ".join([f"{self.n_pos:,} + {self.n_neg:,}", f"AUC {self.auc:.2f}", *design])

    def _latent(self, rng, n):
        """Standard normal values with their weights."""
        if self.cluster_size:
            shared = rng.normal(size=n // self.cluster_size).repeat(self.cluster_size)
            return 0.7**0.5 * shared + 0.3**0.5 * rng.normal(size=n), np.ones(n)
        z = rng.normal(size=4 * n if self.weighted else n)
        chance = 0.2 + 0.8 * special.ndtr(z) if self.weighted else np.ones(n)
        kept = np.flatnonzero(rng.random(len(z)) <= chance)[:n]
        return z[kept], 1 / chance[kept]

    def rows(self, rng, real_mix=False):
        """Labels, scores and the design's options. `real_mix` makes class sizes random."""
        size = self.cluster_size or 1
        units = (self.n_pos + self.n_neg) // size
        m = (
            size * int(np.clip(rng.binomial(units, self.prevalence), 2, units - 2))
            if real_mix
            else self.n_pos
        )
        n = self.n_pos + self.n_neg - m
        (a, wa), (b, wb) = self._latent(rng, m), self._latent(rng, n)
        design = {"sample_weight": np.append(wa, wb)} if self.weighted else {}
        if self.cluster_size:
            design["cluster"] = np.arange(m + n) // size
        return np.arange(m + n) < m, self.rounded(np.append(a + self.separation, b)), design

    def rounded(self, x):
        return np.round(x / self.step) * self.step if self.step else x

    def counts(self, rng, real_mix=False):
        y, x, design = self.rows(rng, real_mix)
        return cw.tabulate(y, x, **design)

    @property
    def prevalence(self):
        return self.n_pos / (self.n_pos + self.n_neg)

    def rates(self, threshold):
        """The true FPR and TPR of `score >= threshold`."""
        if self.step:
            threshold = (np.ceil(threshold / self.step - 1e-9) - 0.5) * self.step
        return special.ndtr(-threshold), special.ndtr(self.separation - threshold)

    @cached_property
    def curve(self):
        return self.rates(np.arange(12, -9, -(self.step or 0.0005)))

    @cached_property
    def auc(self):
        fpr, tpr = self.curve
        return np.trapezoid(tpr, fpr)

    def partial_auc(self, max_fpr):
        x = (np.arange(100_000) + 0.5) / 100_000 * max_fpr
        return max_fpr * np.interp(x, *self.curve).mean()

    def average_precision(self, prevalence):
        fpr, tpr = self.curve
        precision = prevalence * tpr / (prevalence * tpr + (1 - prevalence) * fpr)
        return np.diff(tpr) @ precision[1:]

    def confusion(self, threshold, prevalence):
        fpr, tpr = map(float, self.rates(threshold))
        p, q = prevalence, 1 - prevalence
        return cw.Confusion(tp=p * tpr, fn=p * (1 - tpr), fp=q * fpr, tn=q * (1 - fpr))


def separation_for(auc):
    return float(2**0.5 * special.ndtri(auc))

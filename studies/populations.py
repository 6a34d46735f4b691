"""Populations of any shape, with their true rates and areas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

import cutwise as cw


class Law:
    """A mixture of SciPy distributions, given as (share, distribution) pairs.

    Its CDF is made linear between many knots. Drawing and the truth both use that CDF, so the truth
    is exact for what is drawn.
    """

    def __init__(self, *parts):
        levels = special.ndtr(np.linspace(-6, 6, 4001))
        self.knots = np.unique([law.ppf(levels) for _, law in parts])
        below = sum(share * law.cdf(self.knots) for share, law in parts)
        self.below = (below - below[0]) / (below[-1] - below[0])

    def sf(self, x):
        return 1 - np.interp(x, self.knots, self.below)

    def ppf(self, u):
        return np.interp(u, self.below, self.knots)


def law(distribution):
    return Law((1, distribution))


def normal(mean, sd=1):
    return law(stats.norm(mean, sd))


@dataclass(frozen=True, eq=False)
class Population:
    """`step` rounds the scores, which ties them."""

    name: str
    positive: Law
    negative: Law
    step: float = 0

    def unrounded(self, y, u):
        """The scores at the quantiles u of each case's own class."""
        return np.where(y, self.positive.ppf(u), self.negative.ppf(u))

    def rounded(self, x):
        return np.round(x / self.step) * self.step if self.step else x

    def rates(self, threshold):
        """The true FPR and TPR of `score >= threshold`."""
        if self.step:
            threshold = (np.ceil(threshold / self.step - 1e-9) - 0.5) * self.step
        return self.negative.sf(threshold), self.positive.sf(threshold)

    @cached_property
    def curve(self):
        knots = np.unique(self.rounded(np.append(self.positive.knots, self.negative.knots)))
        fpr, tpr = self.rates(knots[::-1])
        return np.append(0, fpr), np.append(0, tpr)

    @cached_property
    def auc(self):
        fpr, tpr = self.curve
        return np.trapezoid(tpr, fpr)

    def partial_auc(self, *, max_fpr=None, min_sensitivity=None):
        fpr, tpr = self.curve
        steps = (np.arange(100_000) + 0.5) / 100_000
        if max_fpr is not None:
            return max_fpr * np.interp(steps * max_fpr, fpr, tpr).mean()
        width = 1 - min_sensitivity
        return width * (1 - np.interp(1 - steps * width, tpr, fpr)).mean()

    def average_precision(self, prevalence):
        fpr, tpr = self.curve
        called = prevalence * tpr + (1 - prevalence) * fpr
        return np.diff(tpr) @ (prevalence * tpr / np.maximum(called, 1e-300))[1:]

    def confusion(self, threshold, prevalence):
        fpr, tpr = map(float, self.rates(threshold))
        p, q = prevalence, 1 - prevalence
        return cw.Confusion(tp=p * tpr, fn=p * (1 - tpr), fp=q * fpr, tn=q * (1 - fpr))

"""The prevalence among unlabelled cases, from their scores alone.

The new scores' histogram is fitted as a mixture of the two reference histograms, by minimum
chi-square with the noise of all three samples. The residual tests whether it is such a mixture.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from cutwise._analyse.two_samples import common_scale, grid
from cutwise._analyse.weights import independent_units
from cutwise._base import options, text
from cutwise._base.arrays import Array, Floats
from cutwise._base.errors import warn
from cutwise._base.results import Result, result
from cutwise._base.solve import boundary
from cutwise._count.counts import ScoreCounts, count, tally_of
from cutwise._count.cuts import called_at, thinned
from cutwise._count.scale import Scale
from cutwise._count.tally import Tally
from cutwise._read import containers
from cutwise._read.cases import Cases, NoCasesError

_ALARM = 0.05
_NO_MIXTURE = (
    "The new scores are no mixture of the two reference classes ({}), so more than the "
    "prevalence has changed. Do not trust this estimate; label some new cases."
)
_CANNOT_TELL = (
    "The scores barely tell the two reference classes apart, so they cannot tell the prevalence."
)
_UNTESTED = (
    "With only two levels of score, there is no way to test that only the prevalence changed."
)


@result
class PrevalenceEstimate(Result):
    """The share of positives with its interval. A small `fit_p_value` says not to trust it."""

    value: float
    low: float
    high: float
    fit_p_value: float
    confidence: float
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        interval = (
            f"{text.stated(self.confidence)} interval {text.percent(self.low)} to "
            f"{text.percent(self.high)}"
        )
        fit = (
            "Test that the new scores are a mixture of the reference classes: "
            f"{text.p_clause(self.fit_p_value)}"
        )
        return text.with_notes(
            f"Prevalence {text.percent(self.value)} ({interval})\n{fit}", self.notes
        )


def _bin_edges(reference: Tally, new: Tally) -> Array:
    """Quantiles of an even mix of the two classes, for as many bins as can be filled."""
    least, n_new = min(independent_units(reference)), new.pos.effective + new.neg.effective
    bins = round(max(3, min(20, math.sqrt(least) / 2.2, (new.n_clusters or n_new) / 10)))
    cuts = thinned(reference, 0.05)
    mix = (cuts.tp / reference.pos.mass + cuts.fp / reference.neg.mass) / 2
    at = np.arange(len(mix))
    if len(mix) > bins:
        # The nearest cut to each quantile: a large tie then has an edge on each side.
        at = abs(mix[:-1, None] - np.arange(1, bins) / bins).argmin(axis=0)
    return grid(common_scale(reference, new), (reference, cuts.keys[at[at < len(mix) - 1]]))


def _histograms(tally: Tally, edges: Array, *, pooled: bool) -> tuple[Floats, Floats]:
    """Each class's shares in the bins, or all cases' if `pooled`, and their joint covariance."""
    bins = len(edges) + 1
    totals = np.array(tally.running[-1])[:, None]
    masses, squares = np.diff(called_at(tally, edges), prepend=0, append=totals).reshape(2, 2, bins)
    if tally.n_clusters:
        rows, scale = tally.rows(), Scale(edges.dtype, tally.scale.lower_is_positive)
        assert rows.cluster is not None
        bin_of = np.searchsorted(
            scale.keys(edges), scale.keys(tally.scale.scores(rows.keys).astype(edges.dtype))
        )
        slots = (2 * rows.cluster + ~rows.positive) * bins + bin_of
        by_cluster = np.bincount(slots, rows.mass(), tally.n_clusters * 2 * bins).reshape(
            -1, 2 * bins
        )
        gram = by_cluster.T @ by_cluster
    else:
        gram = np.diag(np.maximum(squares, 0).ravel())
    if pooled:
        masses = masses.sum(axis=0, keepdims=True)
        gram = gram.reshape(2, bins, 2, bins).sum(axis=(0, 2))
    # Half a case or cluster more in each bin, so that an empty one is not known without error.
    sizes = masses.sum(axis=1, keepdims=True)
    units = np.einsum("aiaj->a", gram.reshape(len(masses), bins, -1, bins)) / sizes[:, 0]
    gram = gram + np.diag(np.repeat(units**2 / 2, bins))
    shares, slopes = masses / sizes, np.zeros(gram.shape)
    for i, (own, size) in enumerate(zip(shares, sizes, strict=True)):
        slopes[i * bins : (i + 1) * bins, i * bins : (i + 1) * bins] = (
            np.eye(bins) - own[:, None]
        ) / size
    return shares, slopes @ gram @ slopes.T


class _Fit:
    """The chi-square of the mixture at any prevalence. The last bin follows from the others."""

    def __init__(self, reference: Tally, new: Tally, edges: Array) -> None:
        shares, covariance = _histograms(reference, edges, pooled=False)
        new_shares, new_covariance = _histograms(new, edges, pooled=True)
        self.shares, self.new = shares[:, :-1], new_shares[0, :-1]
        self.covariance = covariance.reshape(2, len(edges) + 1, 2, -1)[:, :-1, :, :-1]
        self.new_covariance = new_covariance[:-1, :-1]

    def _chi_square(self, mix: Floats, new: float) -> Floats:
        residual = new * self.new - mix @ self.shares
        covariance = new * self.new_covariance + np.einsum(
            "pa,aibj,pb->pij", mix, self.covariance, mix
        )
        found: Floats = (residual * np.linalg.solve(covariance, residual[..., None])[..., 0]).sum(
            axis=1
        )
        return found

    def __call__(self, prevalences: Any) -> Floats:
        shares = np.atleast_1d(prevalences)
        return self._chi_square(np.stack([shares, 1 - shares], axis=1), 1)

    def separation(self) -> float:
        """The chi-square for any difference between the two reference classes."""
        return float(self._chi_square(np.array([[1.0, -1.0]]), 0)[0])

    def best(self) -> float:
        points = np.linspace(0, 1, 201)
        for _ in range(6):
            at = int(self(points).argmin())
            best, points = (
                float(points[at]),
                np.linspace(points[max(at - 1, 0)], points[min(at + 1, len(points) - 1)], 21),
            )
        return best

    def reach(self, value: float, most: float, end: float) -> float:
        """The furthest prevalence towards `end` whose chi-square is at most `most`."""
        points = np.linspace(value, end, 51)
        last = int(np.flatnonzero(self(points) <= most)[-1])
        return (
            end
            if last == 50
            else boundary(
                lambda p: bool(self(p)[0] <= most),
                float(points[last]),
                float(points[last + 1]),
                steps=24,
            )
        )


def _unlabelled(scores: Any, lower_is_positive: bool) -> Tally:
    if isinstance(scores, ScoreCounts):
        return tally_of(scores)
    values = containers.complete(scores, "new_scores")
    if not len(values):
        raise NoCasesError("new_scores is empty.")
    return count(Cases(np.zeros(len(values), bool), (values,)), lower_is_positive)


def estimate_prevalence(
    counts: ScoreCounts, new_scores: Any, *, confidence: float = 0.95
) -> PrevalenceEstimate:
    """The share of positives among new, unlabelled cases. The scores need not be calibrated.

    It assumes that each class's scores are distributed as in the labelled `counts`, and warns when
    the new scores contradict that. To give the new cases frequencies, weights or clusters, pass
    them as counts; their labels are not used.
    """
    reference, confidence = tally_of(counts), options.share(confidence, "confidence")
    reference.require("estimating a prevalence")
    new = _unlabelled(new_scores, counts.lower_is_positive)
    edges = _bin_edges(reference, new)
    df, notes, warnings = len(edges), [], []
    value, low, high, p_value = math.nan, 0.0, 1.0, math.nan
    if df:
        fit = _Fit(reference, new, edges)
        value, separation = fit.best(), fit.separation()
        least = float(fit(value)[0])
        if special.chdtrc(df, separation) < 0.01:
            # A weak score adds noise to the direction of the fit, which this factor allows for.
            most = least + float(special.chdtri(1, 1 - confidence)) * (
                1 + (df - 1) / (separation - df)
            )
            low, high = fit.reach(value, most, 0.0), fit.reach(value, most, 1.0)
        spare = df - (0 < value < 1)
        p_value = float(special.chdtrc(spare, least)) if spare else math.nan
        if df == 1 and not p_value < _ALARM:
            p_value = math.nan
            notes.append(_UNTESTED)
    if high - low > 0.9:
        warnings.append(_CANNOT_TELL)
    if p_value < _ALARM:
        warnings.append(_NO_MIXTURE.format(text.p_clause(p_value)))
    for warning in warnings:
        warn(warning)
    if (
        not (reference.pos.even and reference.neg.even and new.even)
        or reference.n_clusters
        or new.n_clusters
    ):
        notes.append(
            "With sampling weights or clusters, the interval and the test are approximate."
        )
    return PrevalenceEstimate(value, low, high, p_value, confidence, (*warnings, *notes))

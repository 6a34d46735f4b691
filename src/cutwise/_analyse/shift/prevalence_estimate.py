"""The prevalence among unlabelled cases, from their scores alone.

The new scores' histogram is fitted as a mixture of the two reference histograms, by minimum
chi-square with the noise of all three samples. The residual tests whether it is such a mixture.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from cutwise._analyse.rates.at_threshold import own_prevalence
from cutwise._analyse.shift.common_grid import common_scale, grid
from cutwise._base import options, text
from cutwise._base.arrays import Array, Floats, Values
from cutwise._base.display import Part
from cutwise._base.errors import warn
from cutwise._base.estimate import ValueWithLimits
from cutwise._base.messages import Message, serious
from cutwise._base.result import result
from cutwise._base.solve import zero_of
from cutwise._count.counts import ScoreCounts, count, sorted_counts_of, takes_counts
from cutwise._count.cuts import called_at, thinned
from cutwise._count.origin import Origin
from cutwise._count.sorted_counts import SortedCounts
from cutwise._count.unlabelled import require_fair
from cutwise._design.declared import design_of
from cutwise._read.cases import Cases
from cutwise._read.scores import column
from cutwise._read.validation import NoCasesError

_ALARM = 0.05
_REFUTED = 0.001  # Below this, the interval would rest on an assumption that is plainly false.
_SEPARATED = 0.01  # Unless the reference classes differ at this level, the interval is 0 to 1.
_USELESS_WIDTH = 0.9
_NO_MIXTURE = (
    "The new scores are no mixture of the two reference classes ({p_value:p}), so more than the "
    "prevalence has changed. Do not trust this estimate; label some new cases."
)
_CANNOT_TELL = serious(
    "weak_score",
    "The scores barely tell the two reference classes apart, so they cannot tell the prevalence.",
)
_APPROXIMATE = Message(
    "approximate_prevalence",
    "With sampling weights or clusters, the interval and the test are approximate.",
)
_UNTESTED = Message(
    "mixture_untested",
    "With only two levels of score, there is no way to test that only the prevalence changed.",
)


@result
class PrevalenceEstimate(ValueWithLimits):
    """The share of positives among unlabelled cases, from `estimate_prevalence`.

    Attributes
    ----------
    value : float
        The estimate. It is NaN if the reference scores are all the same.
    low, high : float
        The limits of its interval: 0 and 1 if the scores do not tell the classes apart, or are
        plainly no mixture of them.
    fit_p_value : float
        Tests that the new scores are a mixture of the reference classes. If it is small, do not
        trust the estimate. It is NaN with no new scores, or too few levels for a test.
    confidence : float
        The interval's level.
    notes : tuple of str
        What a reader must know about the result.

    Examples
    --------
    >>> import cutwise as cw
    >>> cases = [70, 20, 10, 10, 20, 70]
    >>> counts = cw.tabulate([0, 0, 0, 1, 1, 1], [1, 2, 3, 1, 2, 3], frequency=cases)
    >>> new_scores = [1] * 580 + [2] * 200 + [3] * 220
    >>> found = cw.estimate_prevalence(counts, new_scores)
    >>> round(found.value, 2), found.fit_p_value > 0.05
    (0.2, True)
    """

    fit_p_value: float
    confidence: float
    notes: tuple[str, ...] = ()

    def _parts(self) -> list[Part]:
        low, high = text.percent(self.low), text.percent(self.high)
        interval = f"{text.stated(self.confidence)} interval {low} to {high}"
        found = f"Prevalence {text.percent(self.value)} ({interval})"
        if math.isnan(self.fit_p_value):
            return [found]
        return [
            "The prevalence cannot be told from these scores."
            if self.fit_p_value < _REFUTED
            else found,
            "Test that the new scores are a mixture of the reference classes: "
            f"{text.p_clause(self.fit_p_value)}",
        ]


def _bin_edges(reference: SortedCounts, new: SortedCounts) -> Array:
    """Quantiles of an even mix of the two classes, for as many bins as can be filled."""
    smaller_class = min(design_of(reference).effective_sizes())
    # The chi-square approximation needs cases in each bin, from the reference and the new sample.
    fillable = min(math.sqrt(smaller_class) / 2.2, design_of(new).n_units / 10)
    bins = round(max(3, min(20, fillable)))
    cuts = thinned(reference, 0.05)
    mix = (cuts.tp / reference.pos.mass + cuts.fp / reference.neg.mass) / 2
    chosen = np.arange(len(mix) - 1)  # The last cut calls every case, so it divides nothing.
    if len(mix) > bins:
        # The nearest cut to each quantile: a large tie then has an edge on each side.
        quantiles = np.arange(1, bins) / bins
        chosen = abs(mix[:-1, None] - quantiles).argmin(axis=0)
    return grid(common_scale(reference, new), (reference, cuts.keys[chosen]))


class _Histograms:
    """Each class's shares in the bins, or all cases' if `pooled`, with their joint noise.

    Attributes
    ----------
    shares : (classes, bins)
    gram : (classes * bins, classes * bins)
        For each pair of bins, the sum over independent units of their shares' product.
    unit : (classes, 1)
        The share of its class that a case or cluster which the sample lacks could be.
    """

    def __init__(self, sample: SortedCounts, edges: Array, *, pooled: bool) -> None:
        bins = len(edges) + 1
        totals = np.array(sample.running[-1])[:, None]
        counted = np.diff(called_at(sample, edges), prepend=0, append=totals)
        # Its rows are the two classes' masses, and then their squared weights.
        masses, squares = np.maximum(counted, 0).reshape(2, 2, bins)
        gram = design_of(sample).bin_products(edges, squares)
        if pooled:
            masses = masses.sum(axis=0, keepdims=True)
            gram = gram.reshape(2, bins, 2, bins).sum(axis=(0, 2))
        sizes = masses.sum(axis=1, keepdims=True)
        self.shares = masses / sizes
        gram = gram / np.outer(sizes.repeat(bins), sizes.repeat(bins))
        if pooled:
            self.unit = np.array([[gram.sum()]])
        else:
            self.unit = 1 / np.array(design_of(sample).absent_sizes())[:, None]
        # Half a case or cluster more in each bin, so that an empty one is not known without error.
        self.gram = gram + np.diag((self.unit**2 / 2).repeat(bins))

    def covariance(self, fitted: Floats) -> Floats:
        """For each of several guesses at the true shares: a bin's variance grows with its share.

        The result's axes are the guess, one share's class and bin, and the other's class and bin.
        """
        guesses, classes, bins = fitted.shape
        fitted = np.maximum(fitted, 0)
        # A bin that is fitted lower than observed keeps that part of its variance.
        kept = (np.minimum(fitted, self.shares) + self.unit / 2) / (self.shares + self.unit / 2)
        scale = np.sqrt(kept).reshape(guesses, -1)
        gram = self.gram * scale[:, None, :] * scale[:, :, None]
        # Mass that the sample lacks may come in heavier units than those that the bin has.
        lacking = (np.maximum(fitted - self.shares, 0) * self.unit).reshape(guesses, -1)
        gram += lacking[:, None, :] * np.eye(classes * bins)

        # The delta method, J G J'. Within a class, share i has the slope δij - share i in mass j.
        # For plain cases this gives the multinomial's (diag(p) - pp') / n, but for the half cases.
        shares = fitted / fitted.sum(axis=2, keepdims=True)
        blocks = np.zeros((guesses, classes, bins, classes, bins))
        for own in range(classes):
            blocks[:, own, :, own, :] = np.eye(bins) - shares[:, own, :, None]
        jacobian = blocks.reshape(gram.shape)
        found: Floats = jacobian @ gram @ jacobian.swapaxes(1, 2)
        return found.reshape(blocks.shape)


class _Fit:
    """The chi-square of the mixture at any prevalence. The last bin follows from the others."""

    def __init__(self, reference: SortedCounts, new: SortedCounts, edges: Array) -> None:
        self.reference = _Histograms(reference, edges, pooled=False)
        self.new = _Histograms(new, edges, pooled=True)
        self.observed = [own.covariance(own.shares[None]) for own in (self.reference, self.new)]

    def _chi_square(self, mix: Floats, new_weight: float) -> Floats:
        """r' V⁻¹ r for the residual r = mix @ reference - new_weight * new, for each row of `mix`.

        Each variance is taken two thirds of the way from the observed share to the fitted. That
        matches the likelihood ratio statistic to third order. With the observed shares' own
        variances, a bin that is low by chance would also look certain, and pull the fit towards it.
        """
        samples = self.reference, self.new
        weights = mix, np.full((len(mix), 1), -new_weight)  # Of each histogram in the residual.
        residual = (mix @ self.reference.shares - new_weight * self.new.shares)[:, :-1]

        # In the subscripts, g is the row of `mix`, c the class, and i and j are bins.
        def solve(covariances: Sequence[Floats]) -> tuple[list[Floats], Floats]:
            """Each share's covariance with the residual, and V⁻¹ r."""
            links = [
                (covariance * weight[:, None, None, :, None]).sum(axis=3)[..., :-1]
                for covariance, weight in zip(covariances, weights, strict=True)
            ]
            # The samples are independent, so their parts of V add.
            residual_covariance = sum(
                np.einsum("gc,gcij->gij", weight, link)[:, :-1]
                for weight, link in zip(weights, links, strict=True)
            )
            return links, np.linalg.solve(residual_covariance, residual[..., None])[..., 0]

        links, solved = solve(self.observed)
        # Generalised least squares: the fitted shares are the nearest that leave no residual.
        nearer = [
            sample.covariance(sample.shares - 2 / 3 * np.einsum("gcij,gj->gci", link, solved))
            for sample, link in zip(samples, links, strict=True)
        ]
        _, solved = solve(nearer)
        found: Floats = (residual * solved).sum(axis=1)
        return found

    def __call__(self, prevalences: float | Floats) -> Floats:
        shares = np.atleast_1d(prevalences)
        return self._chi_square(np.stack([shares, 1 - shares], axis=1), new_weight=1)

    def separation(self) -> float:
        """The chi-square for any difference between the two reference classes."""
        return float(self._chi_square(np.array([[1.0, -1.0]]), new_weight=0)[0])

    def best(self) -> float:
        """The prevalence of least chi-square, by ever finer grids around the best point so far."""
        points = np.linspace(0, 1, 41)
        for _ in range(7):
            at = int(self(points).argmin())
            best = float(points[at])
            left, right = points[max(at - 1, 0)], points[min(at + 1, len(points) - 1)]
            points = np.linspace(left, right, 11)
        return best

    def reach(self, value: float, most: float, end: float) -> float:
        """The furthest prevalence towards `end` whose chi-square is at most `most`."""
        points = np.linspace(value, end, 17)
        last = int(np.flatnonzero(self(points) <= most)[-1])
        if last == len(points) - 1:
            return end

        def slack(prevalence: float) -> float:
            # The root of a chi-square is nearly linear, which suits the solver.
            return math.sqrt(most) - math.sqrt(max(self(prevalence)[0], 0))

        return zero_of(slack, float(points[last]), float(points[last + 1]))


def _limits(
    fit: _Fit, value: float, least: float, df: int, units: float, confidence: float
) -> tuple[float, float]:
    """The prevalences whose chi-square is within a critical value of the least."""
    separation = fit.separation()
    if not special.chdtrc(df, separation) < _SEPARATED:
        return 0.0, 1.0
    # The variances are estimated, so the critical value is Student's.
    critical = float(special.stdtrit(max(units, 2) - 1, (1 - confidence) / 2)) ** 2
    # A weak score adds noise to the direction of the fit, which this factor allows for. Noise alone
    # gives a separation of df on average, so only the rest is signal.
    inflation = 1 + (df - 1) / (separation - df)
    most = least + critical * inflation
    return fit.reach(value, most, 0.0), fit.reach(value, most, 1.0)


def _unlabelled(new_scores: Values | ScoreCounts, reference: SortedCounts) -> SortedCounts:
    if isinstance(new_scores, ScoreCounts):
        return sorted_counts_of(new_scores, needs_labels=False)
    new = column.read_like(new_scores, "new_scores", reference.origin.coding)
    values = new.column.values
    if not len(values):
        raise NoCasesError("new_scores is empty.")
    coding, _ = column.ranked(new, "new_scores", None)
    cases = Cases(np.zeros(len(values), bool), (values,))
    return count(cases, reference.scale.lower_is_positive, Origin(1, coding=coding))


@takes_counts
def estimate_prevalence(
    counts: ScoreCounts,
    new_scores: Values | ScoreCounts | None = None,
    *,
    confidence: float = 0.95,
) -> PrevalenceEstimate:
    """The share of positives among new, unlabelled cases, or else among all the counts' own rows.

    Parameters
    ----------
    counts : ScoreCounts
        The labelled reference sample, from `tabulate`, with both classes.
    new_scores : array-like or ScoreCounts, optional
        The new cases' scores, with none missing. To give them frequencies, weights or clusters,
        pass them as counts; their labels are not used. Without them, the estimate is for the rows
        of `counts`, labelled or not, and assumes nothing but the design that was declared.
    confidence : float, default 0.95
        The level of the two-sided interval.

    Returns
    -------
    PrevalenceEstimate
        The share, its limits, and a test of the assumption below.

    Notes
    -----
    For new scores, it assumes that each class's are distributed as in `counts`. They need not be
    calibrated. It warns when they contradict that, and when they are too weak to tell the share.

    The new scores are fitted as a mixture of the two reference classes [1]_, here by minimum
    chi-square on their histograms. The interval counts the noise of the reference sample too.

    References
    ----------
    .. [1] Forman (2008). Quantifying counts and costs via classification. Data Mining and Knowledge
       Discovery 17, 164-206.

    Examples
    --------
    >>> import cutwise as cw
    >>> cases = [70, 20, 10, 10, 20, 70]
    >>> counts = cw.tabulate([0, 0, 0, 1, 1, 1], [1, 2, 3, 1, 2, 3], frequency=cases)
    >>> new_scores = [1] * 580 + [2] * 200 + [3] * 220
    >>> print(f"{cw.estimate_prevalence(counts, new_scores):.2f}")
    0.20 (0.09 to 0.29)
    """
    reference = sorted_counts_of(counts, bounds_unknown=True)
    confidence = options.share(confidence, "confidence")
    if new_scores is None:
        own = own_prevalence(reference, confidence)
        return PrevalenceEstimate(own.value, own.low, own.high, math.nan, confidence, own.notes)
    reference.require("estimating a prevalence")
    require_fair(reference)
    new = _unlabelled(new_scores, reference)
    edges = _bin_edges(reference, new)
    df = len(edges)  # One fewer than the bins, whose shares add to 1.
    value, low, high, p_value = math.nan, 0.0, 1.0, math.nan
    notes, warnings = [], []
    if df:
        fit = _Fit(reference, new, edges)
        value = fit.best()
        least = float(fit(value)[0])
        units = min(design_of(reference).effective_sizes())
        low, high = _limits(fit, value, least, df, units, confidence)
        # Fitting the prevalence takes a degree of freedom, unless it ends up held at 0 or 1.
        residual_df = df - 1 if 0 < value < 1 else df
        p_value = float(special.chdtrc(residual_df, least)) if residual_df else math.nan
        # With two bins, every share between the classes' own fits perfectly: passing shows nothing.
        if df == 1 and not p_value < _ALARM:
            p_value = math.nan
            notes.append(_UNTESTED)
    if high - low > _USELESS_WIDTH:
        warnings.append(_CANNOT_TELL)
    if p_value < _ALARM:
        warnings.append(serious("no_mixture", _NO_MIXTURE, p_value=p_value))
    if p_value < _REFUTED:
        low, high = 0.0, 1.0
    for warning in warnings:
        warn(warning)
    # The reference is used class by class, and the new cases all together.
    is_exact = design_of(reference).is_exact(across_classes=False)
    if not (is_exact and design_of(new).is_exact(across_classes=True)):
        notes.append(_APPROXIMATE)
    return PrevalenceEstimate(value, low, high, p_value, confidence, (*warnings, *notes))

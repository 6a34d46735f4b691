"""A smooth calibration curve: Cleveland's (1979) lowess, as R's `rms::val.prob` draws it.

The ICI and E90 are the mean and the 90th percentile of its gap from the predictions (Austin and
Steyerberg 2019). The cases are first put in narrow bins, so that it takes one pass over the data.
"""

from functools import partial

import numpy as np

from cutwise._analyse.calibration.regression import AtPrevalence, MassesByScore
from cutwise._analyse.curves.roc_and_pr import preview
from cutwise._base.arrays import Floats
from cutwise._base.display import Part
from cutwise._base.fields import Columns
from cutwise._base.result import Result, result
from cutwise._count.cuts import around, called_at
from cutwise._design.declared import design_of
from cutwise._design.proportions import Proportion

_BINS = 200
_SPAN = 2 / 3


@result
class SmoothCurve(Result):
    """A smooth calibration curve with its pointwise 95% band, from `calibration`.

    Attributes
    ----------
    predicted : ndarray
        Rising probabilities.
    observed, low, high : ndarray
        The fitted share of positives at each, and its limits.
    share : ndarray
        The share of all cases that have about that probability.

    Examples
    --------
    >>> import cutwise as cw
    >>> counts = cw.tabulate([0, 1, 0, 1], [0.1, 0.1, 0.9, 0.9], frequency=[80, 20, 20, 80])
    >>> cw.calibration(counts).smooth.observed.round(2).tolist()
    [0.2, 0.8]
    """

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    share: Floats

    def _columns(self) -> Columns:
        names = "predicted", "observed", "low", "high", "share"
        return {name: getattr(self, name) for name in names}

    def _parts(self) -> list[Part]:
        return preview("Smooth calibration curve", self._columns())

    def _gaps(self) -> tuple[float, float]:
        """The ICI and E90."""
        gap = abs(self.observed - self.predicted)
        e90 = np.quantile(gap, 0.9 - 1e-9, method="inverted_cdf", weights=self.share)
        return float(self.share @ gap), float(e90)


def _smoother(x: Floats, share: Floats) -> Floats:
    """A row for each bin: how much each bin's share of positives counts in its fitted value."""
    gaps = x - x[:, None]
    nearest = abs(gaps).argsort(axis=1)
    n_within = (share[nearest].cumsum(axis=1) < _SPAN * (1 - 1e-9)).sum(axis=1, keepdims=True)
    reach = np.take_along_axis(abs(gaps), np.take_along_axis(nearest, n_within, 1), 1)
    weights = share * (1 - np.minimum(abs(gaps) / np.maximum(reach, 1e-300), 1) ** 3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    # A weighted straight line, read at the bin itself. With no spread, it is the weighted mean.
    centre = (weights * gaps).sum(axis=1, keepdims=True)
    spread = (weights * (gaps - centre) ** 2).sum(axis=1, keepdims=True)
    spread[spread <= (0.001 * np.ptp(x)) ** 2] = np.inf
    smoother: Floats = weights * (1 - centre * (gaps - centre) / spread)
    return smoother


def _sums_of_scores(lowest: Floats, data: MassesByScore) -> Floats:
    """In each bin, given its lowest score."""
    starts = np.searchsorted(data.scores, lowest)
    sums = np.append(0, np.cumsum((data.pos + data.neg) * data.scores))
    return np.diff(sums[starts], append=sums[-1])


def smooth_curve(data: AtPrevalence, *, is_stated: bool) -> SmoothCurve:
    sample, design = data.sample, design_of(data.sample)
    factors = np.array([data.share / sample.pos.mass, (1 - data.share) / sample.neg.mass])
    # Each bin ends with the score that takes the cases past a level. They are closer at both ends.
    levels = (1 - np.cos(np.pi * (np.arange(_BINS) + 0.5) / _BINS)) / 2
    cuts = around(sample, factors[0], factors[1], levels)
    past = np.searchsorted(factors @ [cuts.tp, cuts.fp], levels, side="right")
    ends = np.unique([len(cuts.keys) - 1, *np.clip([*past, *past - 1], 1, len(cuts.keys) - 1)])
    edges = sample.scale.scores(cuts.keys[ends].astype(np.int64)).astype(np.float64)
    edges = np.unique(edges)[::-1]
    masses, squares = np.diff(called_at(sample, edges), prepend=0).clip(0).reshape(2, 2, -1)
    mass = masses * factors[:, None]
    share = mass.sum(axis=0)
    predicted = data.total(partial(_sums_of_scores, edges[::-1]))[::-1] / share

    smoother = _smoother(predicted, share)
    risk = np.clip(smoother @ (mass[0] / share), 0, 1)
    # The fit is a weighted mean of the outcomes. Its variance says how many cases it is worth.
    units = np.array([data.share, 1 - data.share]) / design.absent_sizes()
    per_case = smoother / share
    per_share = share * (units[0] * (1 - risk) + units[1] * risk)
    inverse_size, variance = per_case**2 @ per_share, per_case**2 @ (per_share * risk * (1 - risk))
    if is_stated or not design.is_exact(across_classes=True):
        errors = np.hstack([per_case * (1 - risk), -per_case * risk]) * factors.repeat(len(risk))
        sandwich = ((errors @ design.bin_products(edges[:-1], squares)) * errors).sum(axis=1)
        variance = np.maximum(variance, sandwich)
    inverse_size = np.maximum(inverse_size, variance / np.maximum(risk * (1 - risk), inverse_size))
    band = Proportion.of_counts(risk / inverse_size, (1 - risk) / inverse_size)
    columns = np.array([predicted, risk, band.lower(0.025), band.upper(0.025), share])
    return SmoothCurve(*columns[:, ::-1])

"""The difference between two AUCs, with its interval and test."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from cutwise._analyse.area_intervals import RocArea
from cutwise._analyse.comparison import Comparison, recovered
from cutwise._analyse.design import design_of
from cutwise._base.estimate import Estimate
from cutwise._base.messages import Message
from cutwise._base.solve import zero_of
from cutwise._count.sorted_counts import SortedCounts

_ROUNDING = 1e-12
_FEW_MISPLACED = 5
_FEW_INFORMATIVE = 10
_LEAST_Z, _LARGEST_Z = 1e-4, 8.0  # Beyond these, a confidence cannot be told from 0 or 1.
_TOO_EAGER = "With so few cases out of order, DeLong's test finds differences too readily. "
_WIDENED = Message(
    "comparison_widened",
    _TOO_EAGER + "So the interval and the p-value also allow for each AUC's own interval.",
)
_UNRELIABLE = Message("comparison_too_eager", _TOO_EAGER + "Do not rely on a borderline p-value.")
_NO_VARIANCE = Message(
    "no_variance", "DeLong's variance is zero here, so each AUC's own interval stands in for it."
)


def _is_thin(sample: SortedCounts, area: RocArea) -> bool:
    """Whether so few cases are out of order that DeLong's variance cannot be trusted."""
    theta = area.value
    misplaced = area.units * min(theta, 1 - theta)
    least = _FEW_INFORMATIVE
    if not design_of(sample).has_equal_weights_in_each_class:
        least *= 2  # Weights that vary skew the estimate, so it takes more cases to be near normal.
    # (θ(1 - θ))² / variance counts the informative cases. Multiplied out, it allows for 0.
    few_informative = (theta * (1 - theta)) ** 2 < least * area.variance.value
    return misplaced < _FEW_MISPLACED or few_informative


def _recovered(
    a: RocArea, b: RocArea, correlation: float, confidence: float
) -> tuple[float, float]:
    """Limits for the difference from each AUC's own limits."""
    return recovered(
        (a.value, *a.limits(confidence)), (b.value, *b.limits(confidence)), correlation
    )


def _recovered_p_value(a: RocArea, b: RocArea, correlation: float) -> float:
    """The least level at which those limits leave out 0."""

    def margin(z: float) -> float:
        """How far the interval at this z lies from 0. It is negative once it holds 0."""
        low, high = _recovered(a, b, correlation, 1 - 2 * float(special.ndtr(-z)))
        return max(low, -high)

    z = zero_of(margin, _LEAST_Z, _LARGEST_Z)
    return 2 * float(special.ndtr(-z)) if z > _LEAST_Z else 1.0


def _correlation(a: RocArea, b: RocArea, variance_of_difference: float) -> float:
    """Between the two AUCs, from var(a - b) = var(a) + var(b) - 2ρ·SE(a)·SE(b)."""
    twice_covariance = a.variance.value + b.variance.value - variance_of_difference
    scale = 2 * a.variance.std_error * b.variance.std_error
    if scale > 1e-24:
        return min(max(twice_covariance / scale, -1.0), 1.0)
    return 0.0


def difference_of(
    samples: Sequence[SortedCounts],
    pair: Sequence[RocArea],
    variance: float,
    df: float,
    confidence: float,
    *,
    adjusted: bool,
    same: bool = False,
) -> Comparison:
    """`same` says that every case has the same placement under both scores."""
    a, b = pair
    difference, std_error = a.value - b.value, math.sqrt(variance)
    has_variance = not math.isnan(variance)
    if same:  # Then any difference is the rounding of sums of weights.
        difference, std_error = 0.0, 0.0 if has_variance else std_error
    notes: tuple[str, ...] = ()
    for sample in samples:
        own = design_of(sample).interval_notes(has_variance=has_variance)
        notes += tuple(note for note in own if note not in notes)

    # Student's t, which with infinite degrees of freedom is the z of DeLong et al. (1988).
    half_width = -float(special.stdtrit(df, (1 - confidence) / 2)) * std_error
    low, high = difference - half_width, difference + half_width
    degenerate = std_error < _ROUNDING
    statistic = 0.0 if degenerate else difference / std_error
    p_value = 2 * float(special.stdtr(df, -abs(statistic)))

    # Two perfect scores also place every case alike, but new cases may tell them apart.
    identical = same and min(a.value, 1 - a.value) > _ROUNDING
    thin = any(map(_is_thin, samples, pair))
    needs_widening = degenerate or (adjusted and thin)
    if needs_widening and has_variance and not identical:
        correlation = 0.0 if degenerate else _correlation(a, b, variance)
        wide_low, wide_high = _recovered(a, b, correlation, confidence)
        low, high = min(low, wide_low), max(high, wide_high)
        wide_p_value = _recovered_p_value(a, b, correlation)
        if degenerate:
            statistic = math.copysign(special.ndtri(wide_p_value / 2), difference)
            p_value = wide_p_value
            notes += (_NO_VARIANCE,)
        else:
            p_value = max(p_value, wide_p_value)
            notes += (_WIDENED,)
    elif thin and not same:
        notes += (_UNRELIABLE,)
    low, high = np.clip([low, high], -1, 1).tolist()
    found = Estimate(difference, low, high, std_error, "delong", confidence, notes)
    return Comparison(found, statistic, p_value, a.value, b.value)

"""The interval for an area between 0 and 1: the smallest that holds three others.

Each of the three fails somewhere, and the others cover for it there.

- A score-type interval. An estimated variance is too small exactly when the area looks too good.
  As in Wilson's interval, each candidate θ is tested with the variance at θ: a model's variance,
  times the ratio of the estimated variance to the model's at the estimate. The ratio is pulled
  towards 1 when few cases inform it, and is 1 under perfect separation.
- Korn and Graubard's (1998) interval, which needs no model of the scores.
- The area itself after adding the cases that a sample of this size may well lack.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from scipy import special

from cutwise._analyse.areas import kernels
from cutwise._base.solve import boundary
from cutwise._count.sorted_counts import SortedCounts
from cutwise._design.declared import design_of
from cutwise._design.variance import NO_VARIANCE, ByClass, Variance

_MODEL_CASES = 5  # The model counts as much as this many informative cases. Chosen by simulation.


def unseen_share(units: float, confidence: float) -> float:
    """The share of a class that a kind of case absent from the sample could still have.

    A kind with k cases expected is absent with chance exp(-k). At 95%, k is 3: the rule of three
    (Hanley and Lippman-Hand 1983).
    """
    expected = -math.log(1 - confidence)
    return expected / (units + expected)


def _hull(
    value: float,
    variance: Variance,
    confidence: float,
    by_score: tuple[float, float],
    unseen: tuple[float, float],
) -> tuple[float, float]:
    """`unseen` is the area with absent cases added at the worst rank, and at the best."""
    if math.isnan(variance.value):
        return math.nan, math.nan
    lows, highs = zip(by_score, _korn_graubard(value, variance, confidence), unseen, strict=True)
    return max(0.0, min(lows)), min(1.0, max(highs))


def _korn_graubard(p: float, variance: Variance, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's limits for a proportion p among as many cases as give this variance."""
    if not (variance.value > NO_VARIANCE and 0 < p < 1):
        return p, p
    tail = (1 - confidence) / 2
    # An uncertain variance is worth fewer cases, by (z / t)² (Korn and Graubard 1998).
    discount = (special.ndtri(tail) / special.stdtrit(variance.df, tail)) ** 2
    effective_n = p * (1 - p) / variance.value * discount
    hits, misses = p * effective_n, (1 - p) * effective_n
    low = special.betaincinv(hits, misses + 1, tail)
    high = special.betainccinv(hits + 1, misses, tail)
    return float(low), float(high)


class RocArea(NamedTuple):
    """An AUC, with all that its interval needs at any confidence."""

    value: float
    variance: Variance
    units: float
    """How many plain cases the smaller class is worth."""

    @classmethod
    def of(cls, sample: SortedCounts) -> "RocArea":
        design = design_of(sample)
        value, influence = kernels.roc_influence(sample)
        return cls(value, design.variance(influence), units=min(design.absent_sizes()))

    def limits(self, confidence: float) -> tuple[float, float]:
        value, variance = self.value, self.variance
        by_score = _score_limits(
            value, variance, hanley_mcneil(variance.pos_units, variance.neg_units), confidence
        )
        # The absent cases lose all their pairs, or win them all.
        absent = unseen_share(self.units, confidence)
        unseen = value * (1 - absent), value + (1 - value) * absent
        return _hull(value, variance, confidence, by_score, unseen)


class Area(NamedTuple):
    value: float
    low: float
    high: float
    variance: float


def partial_area(
    sample: SortedCounts, limit: float, width: float, confidence: float, *, by_fpr: bool
) -> Area:
    """The area in a strip of the ROC square, as a share of that strip."""
    area, height, variance = kernels.partial_area_variance(sample, limit, by_fpr=by_fpr)
    share = min(area / width, 1.0)

    # The share is informed by one whole class, and by the tail of the class that the limit cuts.
    sizes = design_of(sample).absent_sizes()
    if by_fpr:
        whole_units, cut_units = variance.pos_units, variance.neg_units
        whole_size, cut_size = sizes.pos, sizes.neg
    else:
        whole_units, cut_units = variance.neg_units, variance.pos_units
        whole_size, cut_size = sizes.neg, sizes.pos
    variance = Variance(variance.value / width**2, variance.df, whole_units, cut_units * width)
    # The two classes' variances add, so their numbers of cases combine as reciprocals.
    model = _binomial(1 / (1 / whole_units + 1 / (4 * cut_units * width)))
    low, high = _score_limits(share, variance, model, confidence)

    # Where the strip ends among the tail's cases is itself uncertain. The variance cannot see a
    # jump in the curve just past that end, which another sample would have inside the strip.
    z = -special.ndtri((1 - confidence) / 2)
    slack = z * math.sqrt(width * (1 - width) / cut_size) + 1 / cut_size  # z·SE, and one case.
    jump = kernels.rise_beyond(sample, width, min(width + slack, 1), by_fpr=by_fpr)
    by_score = low, share + math.hypot(high - share, jump / width)

    # Absent cases at the head of the cut class push the curve's highest part out of the strip.
    absent = unseen_share(whole_size, confidence)
    pushing = unseen_share(cut_size, confidence)
    pushed = ((1 - pushing) * area - pushing * (1 - width) * height) / width
    unseen = min(pushed, share * (1 - absent)), share + (1 - share) * absent
    return Area(share, *_hull(share, variance, confidence, by_score, unseen), variance.value)


def precision_recall_area(
    sample: SortedCounts, prevalence: float | None, confidence: float
) -> Area:
    """Average precision, at the sample's prevalence if none is stated."""
    sizes = design_of(sample).absent_sizes()
    absent_pos = unseen_share(sizes.pos, confidence)
    absent_neg = unseen_share(sizes.neg, confidence)
    # The mass of negatives that, once added on top, is that share of its class.
    overtakers = sample.neg.mass * absent_neg / (1 - absent_neg)

    # The weight of a typical case, in the population, is Σw² / Σw.
    pos_case, neg_case = sample.pos.sq / sample.pos.mass, sample.neg.sq / sample.neg.mass
    # One negative on top costs far more than the variance says, so the score-type limit allows for
    # a part of one: a third, and up to all of it as each negative stands for more than a positive.
    heavier = neg_case * sample.negative_weight(prevalence) / pos_case
    part = max(1 / 3, 1 - 1 / heavier)
    expected = -math.log(1 - confidence)  # About 3 at 95%. Other levels scale the part with it.
    intruder = neg_case * part * expected / 3
    value, lowered, influence = kernels.pr_influence(sample, prevalence, [intruder, overtakers])
    intruded, overtaken = lowered.tolist()
    # The sample's own prevalence is itself uncertain, so its classes are not centred apart.
    centres = ByClass(value, 0.0) if prevalence is None else None
    variance = design_of(sample).variance(influence, centres)

    model = _binomial(2 * min(variance.pos_units, variance.neg_units))
    low, high = _score_limits(value, variance, model, confidence)
    by_score = low * min(intruded / value, 1.0), high
    # Absent positives have next to no precision at the bottom, and full precision on top.
    unseen = min(overtaken, value * (1 - absent_pos)), value + (1 - value) * absent_pos
    return Area(value, *_hull(value, variance, confidence, by_score, unseen), variance.value)


def _score_limits(
    value: float, variance: Variance, model: Callable[[float], float], confidence: float
) -> tuple[float, float]:
    """The ends of {θ: (θ - value)² <= t² · ratio · model(θ)}, after Wilson (1927)."""
    if math.isnan(variance.value):
        return math.nan, math.nan
    ratio = 1.0
    if variance.value > NO_VARIANCE * model(0.5) and 0 < value < 1:
        # For a proportion of n cases this is np(1 - p): about the number on the rarer side.
        informative = (value * (1 - value)) ** 2 / variance.value
        informative = min(informative, variance.pos_units, variance.neg_units)
        # The mean of the sample's ratio and the model's 1, weighted by their numbers of cases.
        ratio += (variance.value / model(value) - 1) * informative / (informative + _MODEL_CASES)
    t = float(special.stdtrit(variance.df, (1 - confidence) / 2))
    critical = ratio * t**2

    def plausible(theta: float) -> bool:
        return (theta - value) ** 2 <= critical * model(theta)

    return boundary(plausible, value, 0.0), boundary(plausible, value, 1.0)


def hanley_mcneil(m: float, n: float) -> Callable[[float], float]:
    """Hanley and McNeil's (1982) variance of the AUC θ, with m positives and n negatives.

    Newcombe (2006) makes it symmetric in the classes, by using their mean size for each.
    """
    mean_size = (m + n) / 2

    def at(theta: float) -> float:
        # (Q1 - θ²) + (Q2 - θ²), over θ(1 - θ), with Q1 = θ / (2 - θ) and Q2 = 2θ² / (1 + θ).
        correlations = (1 - theta) / (2 - theta) + theta / (1 + theta)
        return theta * (1 - theta) / (m * n) * (1 + (mean_size - 1) * correlations)

    return at


def _binomial(units: float) -> Callable[[float], float]:
    """The variance of a proportion among this many cases."""
    return lambda p: p * (1 - p) / units

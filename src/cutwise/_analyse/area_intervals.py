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

from cutwise._analyse import areas
from cutwise._analyse.spread import Spread
from cutwise._analyse.weights import independent_units
from cutwise._base.solve import boundary
from cutwise._count.tally import Tally

_MODEL_CASES = 5  # The model counts as much as this many informative cases. Chosen by simulation.


def _unseen_share(units: float, confidence: float) -> float:
    """The share of a class that a kind of case absent from the sample could still have.

    A kind with k cases expected is absent with chance exp(-k). At 95%, k is 3: the rule of three.
    """
    expected = -math.log(1 - confidence)
    return expected / (units + expected)


def _hull(
    value: float,
    spread: Spread,
    confidence: float,
    by_score: tuple[float, float],
    unseen: tuple[float, float],
) -> tuple[float, float]:
    """`unseen` is the area with absent cases added at the worst rank, and at the best."""
    if math.isnan(spread.variance):
        return math.nan, math.nan
    lows, highs = zip(by_score, _korn_graubard(value, spread, confidence), unseen, strict=True)
    return max(0.0, min(lows)), min(1.0, max(highs))


def _korn_graubard(a: float, spread: Spread, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's limits for the number of cases k that has this variance."""
    if not (spread.variance > 1e-24 and 0 < a < 1):
        return a, a
    tail = (1 - confidence) / 2
    # A variance that is itself uncertain is worth fewer cases.
    discount = (special.ndtri(tail) / special.stdtrit(spread.df, tail)) ** 2
    k = a * (1 - a) / spread.variance * discount
    low = special.betaincinv(a * k, (1 - a) * k + 1, tail)
    high = special.betainccinv(a * k + 1, (1 - a) * k, tail)
    return float(low), float(high)


class RocArea(NamedTuple):
    """An AUC, with all that its interval needs at any confidence."""

    value: float
    spread: Spread
    units: float
    """How many plain cases the smaller class is worth."""

    @classmethod
    def of(cls, tally: Tally) -> "RocArea":
        return cls(*areas.roc_area_spread(tally), min(independent_units(tally)))

    def limits(self, confidence: float) -> tuple[float, float]:
        a, spread, absent = self.value, self.spread, _unseen_share(self.units, confidence)
        by_score = _score_limits(a, spread, _roc_model(spread), confidence)
        # The absent cases lose all their pairs, or win them all.
        return _hull(a, spread, confidence, by_score, (a * (1 - absent), a + (1 - a) * absent))


class Area(NamedTuple):
    value: float
    low: float
    high: float
    variance: float


def partial_area(
    tally: Tally, limit: float, width: float, confidence: float, *, by_fpr: bool
) -> Area:
    """The area in a strip of the ROC square, as a share of that strip."""
    area, height, spread = areas.partial_area_spread(tally, limit, by_fpr=by_fpr)
    share, whole_first = min(area / width, 1.0), 1 if by_fpr else -1

    # The share is informed by one whole class and the other's tail.
    whole, tail = (spread.pos_units, spread.neg_units)[::whole_first]
    spread = Spread(spread.variance / width**2, spread.df, whole, tail * width)
    model = _share_model(1 / (1 / whole + 1 / (4 * tail * width)))
    low, high = _score_limits(share, spread, model, confidence)

    # Where the strip ends among the tail's cases is itself uncertain. The variance cannot see a
    # jump in the curve just past that end, which another sample would have inside the strip.
    whole, tail = independent_units(tally)[::whole_first]
    slack = -special.ndtri((1 - confidence) / 2) * math.sqrt(width * (1 - width) / tail) + 1 / tail
    jump = areas.rise_beyond(tally, width, min(width + slack, 1), by_fpr=by_fpr)
    by_score = low, share + math.hypot(high - share, jump / width)

    # Absent cases at the head of the tail's class push the curve's highest part out of the strip.
    absent, pushing = _unseen_share(whole, confidence), _unseen_share(tail, confidence)
    pushed = ((1 - pushing) * area - pushing * (1 - width) * height) / width
    unseen = min(pushed, share * (1 - absent)), share + (1 - share) * absent
    return Area(share, *_hull(share, spread, confidence, by_score, unseen), spread.variance)


def precision_recall_area(tally: Tally, prevalence: float | None, confidence: float) -> Area:
    """Average precision, at the sample's prevalence if none is stated."""
    absent_pos, absent_neg = (_unseen_share(n, confidence) for n in independent_units(tally))
    overtakers = tally.neg.mass * absent_neg / (1 - absent_neg)
    # One negative on top costs far more than the variance says, so the score-type limit allows for
    # a part of one: a third, and up to all of it as each negative stands for more than a positive.
    pos_case, neg_case = tally.pos.sq / tally.pos.mass, tally.neg.sq / tally.neg.mass
    heavier = neg_case * tally.negative_weight(prevalence) / pos_case
    intruder = neg_case * max(1 / 3, 1 - 1 / heavier) * -math.log(1 - confidence) / 3
    value, lowered, spread = areas.pr_area_spread(tally, prevalence, [intruder, overtakers])
    intruded, overtaken = lowered.tolist()

    model = _share_model(2 * min(spread.pos_units, spread.neg_units))
    low, high = _score_limits(value, spread, model, confidence)
    by_score = low * min(intruded / value, 1.0), high
    # Absent positives have next to no precision at the bottom, and full precision on top.
    unseen = min(overtaken, value * (1 - absent_pos)), value + (1 - value) * absent_pos
    return Area(value, *_hull(value, spread, confidence, by_score, unseen), spread.variance)


def _score_limits(
    value: float, spread: Spread, model: Callable[[float], float], confidence: float
) -> tuple[float, float]:
    if math.isnan(spread.variance):
        return math.nan, math.nan
    ratio = 1.0
    if spread.variance > 1e-24 * model(0.5) and 0 < value < 1:
        informative = (value * (1 - value)) ** 2 / spread.variance
        informative = min(informative, spread.pos_units, spread.neg_units)
        ratio += (spread.variance / model(value) - 1) * informative / (informative + _MODEL_CASES)
    reach = ratio * float(special.stdtrit(spread.df, (1 - confidence) / 2)) ** 2

    def plausible(theta: float) -> bool:
        return (theta - value) ** 2 <= reach * model(theta)

    return boundary(plausible, value, 0.0), boundary(plausible, value, 1.0)


def _roc_model(spread: Spread) -> Callable[[float], float]:
    """Hanley and McNeil's variance of the AUC, made symmetric in the two classes."""
    m, n = spread.pos_units, spread.neg_units

    def variance(a: float) -> float:
        return a * (1 - a) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - a) / (2 - a) + a / (1 + a)))

    return variance


def _share_model(units: float) -> Callable[[float], float]:
    """The variance of a proportion among this many cases."""
    return lambda a: a * (1 - a) / units

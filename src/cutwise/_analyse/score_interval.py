"""A score-type interval for an area between 0 and 1.

An estimated variance is too small exactly when the area looks too good, which is why value ± z·SE
covers too rarely. As in Wilson's interval, each candidate θ is tested with the variance at θ: a
model's variance, times the ratio of the estimated variance to the model's at the estimate. The
ratio is pulled towards 1 when few cases inform it, and is 1 under perfect separation.
"""

import math
from collections.abc import Callable

from scipy import special

from cutwise._analyse.spread import Spread
from cutwise._base.solve import boundary

_MODEL_CASES = 5  # The model counts as much as this many informative cases. Chosen by simulation.


def score_limits(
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


def roc_model(spread: Spread) -> Callable[[float], float]:
    """Hanley and McNeil's variance of the AUC, made symmetric in the two classes."""
    m, n = spread.pos_units, spread.neg_units

    def variance(a: float) -> float:
        return a * (1 - a) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - a) / (2 - a) + a / (1 + a)))

    return variance


def share_model(units: float) -> Callable[[float], float]:
    """The variance of a proportion among this many cases."""
    return lambda a: a * (1 - a) / units

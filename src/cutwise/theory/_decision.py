"""The likelihood-ratio rule for a goal (Neyman and Pearson 1933)."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import optimize

from cutwise._analyse.rates import Cells
from cutwise._base import options, text
from cutwise._base.arrays import Bools, Floats, Seed
from cutwise._base.errors import InputError
from cutwise._base.results import Result, result
from cutwise._base.solve import last_whole
from cutwise._count.scale import Scale
from cutwise._decide.best_goals import BayesRisk
from cutwise._decide.goal import Goal
from cutwise._read import containers
from cutwise.theory._regions import LogRatio, Space, combined, contains

_TIE = 1e-11
"""Log ratios this near each other, relative to their size, are one level."""
_NONE = np.empty(0)
Intervals = tuple[tuple[float, float], ...]


@result
class Decision(Result):
    """Call x negative where p(x | negative) / p(x | positive) > `multiplier`, positive where less.

    For multivariate normals, the regions are those of the log of the opposite ratio, not of x.

    Attributes:
        boundaries: Where the call changes, in ascending order.
        positive_regions: The intervals that are always called positive.
        random_regions: The intervals where the ratio equals the multiplier and a coin decides.
        randomization: The chance of calling those positive; 0 if there are none.
        risk: For `BayesRisk`, the expected cost for each case. Otherwise NaN.
        numerical_error: An estimate of the absolute error in `fpr` and `fnr`.
    """

    goal: Goal
    fpr: float
    fnr: float
    multiplier: float
    boundaries: tuple[float, ...]
    positive_regions: Intervals
    random_regions: Intervals
    randomization: float
    risk: float
    numerical_error: float
    _regions: tuple[Floats, Floats] = (_NONE, _NONE)
    _statistic: Callable[[Any], Floats] | None = None
    _deterministic: "Decision | None" = field(default=None)

    @property
    def deterministic(self) -> "Decision":
        """The best likelihood-ratio rule that keeps the limit without a coin, perhaps itself."""
        return self._deterministic or self

    def error_rate(self, prevalence: float) -> float:
        """The share of all calls that are wrong, at this prevalence."""
        share = options.share(prevalence, "prevalence")
        return share * self.fnr + (1 - share) * self.fpr

    def predict(self, x: Any, rng: Seed = None) -> Bools:
        """True for each case that the rule calls positive. `rng` tosses any coin."""
        values = (
            containers.complete(x, "x").astype(float)
            if self._statistic is None
            else self._statistic(x)
        )
        called, tied = (contains(region, values) for region in self._regions)
        called[tied] = options.generator(rng).random(np.count_nonzero(tied)) < self.randomization
        return called

    def to_dict(self) -> dict[str, Any]:
        """The rule, with its `deterministic` counterpart if it randomises."""
        return super().to_dict() | {
            "deterministic": self._deterministic and self._deterministic.to_dict()
        }

    def _where(self, intervals: Intervals) -> str:
        x = "x" if self._statistic is None else "the log likelihood ratio"

        def words(a: float, b: float) -> str:
            low, high = (f"{end:.7g}" for end in (a, b))
            if math.isinf(a) or math.isinf(b):
                return (
                    "always" if a == -b else f"{x} <= {high}" if math.isinf(a) else f"{x} >= {low}"
                )
            return f"{x} = {low}" if a == b else f"{low} <= {x} <= {high}"

        shown = [words(*interval) for interval in intervals[:6]] + ["..."] * (len(intervals) > 6)
        return " or ".join(shown) or "never"

    def __str__(self) -> str:
        rows = [["Call positive", self._where(self.positive_regions)]]
        if self.random_regions:
            chance = f"probability {self.randomization:.6g}"
            where = self._where(self.random_regions)
            rows.append([f"  and with {chance}", where])
            if not self.positive_regions:
                rows = [[f"Call positive with {chance}", where]]
        rows += [
            ["Multiplier", f"{self.multiplier:.7g}"],
            ["False positive rate", f"{self.fpr:.6g}"],
        ]
        rows += [["False negative rate", f"{self.fnr:.6g}"]]
        rows += [] if math.isnan(self.risk) else [["Expected cost", f"{self.risk:.6g}"]]
        rows += [["Numerical error", f"about {self.numerical_error:.0e}"]] * (
            self.numerical_error > 1e-9
        )
        if other := self._deterministic:
            rows.append(
                [
                    "Without randomising",
                    (
                        f"{self._where(other.positive_regions)}: FPR {other.fpr:.6g}, FNR "
                        f"{other.fnr:.6g}"
                    ),
                ]
            )
        return f"The best rule for: {self.goal._describe()}\n{text.table(rows)}"


@dataclass(frozen=True)
class Solver:
    space: Space
    goal: Goal
    statistic: Callable[[Any], Floats] | None

    def _decision(self, region: Floats, level: float) -> Decision:
        fpr, fnr = self.space.errors(region)
        risk = (
            self.goal._risk(Cells(1 - fnr, fpr, fnr, 1 - fpr))
            if isinstance(self.goal, BayesRisk)
            else math.nan
        )
        intervals = tuple(self.space.intervals(region))
        multiplier = math.exp(-level) if level > -709 else math.inf
        return Decision(
            self.goal, fpr, fnr, multiplier, _ends(intervals), intervals, (), 0.0, risk,
            self.space.accuracy() + 1e-15, (region, _NONE), self.statistic,
        )  # fmt: skip

    def _either_side(self, level: float) -> tuple[Floats, Floats]:
        """The regions without and with the ties at this level."""
        step = _TIE * (1 + abs(level))
        return self.space.above(level + step), self.space.above(level - step)

    def at_multiplier(self, multiplier: float) -> Decision:
        level = -math.log(multiplier)
        without, including = self._either_side(level)
        tied = self.space.errors(including)[0] - self.space.errors(without)[0] > 1e-9
        return self._decision(
            including if tied or len(including) != len(without) else self.space.above(level), level
        )

    def at_limit(self, which: int, limit: float) -> Decision:
        """`which` is 0 for a limit on the FPR and 1 for the FNR."""
        space = self.space

        def excess(u: float) -> float:  # In logs, so that a limit of 1e-9 is as accurate as 0.05.
            return math.log(max(space.errors(space.above(math.sinh(u)))[which], 1e-320) / limit)

        loosest, strictest = (math.asinh(level) for level in space.levels[:: -1 if which else 1])
        if (
            excess(loosest) <= 0
        ):  # The other error is already 0, so using up the limit gains nothing.
            return self._decision(space.above(math.sinh(loosest)), math.inf if which else -math.inf)
        if excess(strictest) > 0:
            raise InputError("This limit is too small for SciPy's accuracy on these distributions.")
        level = math.sinh(optimize.brentq(excess, loosest, strictest, xtol=1e-14, maxiter=500))
        sides = self._either_side(level)
        safe, unsafe = (np.array(space.errors(region)) for region in sides[:: -1 if which else 1])
        if unsafe[which] - safe[which] <= 1e-8 * limit or isinstance(space, LogRatio):
            found = self._decision(space.above(level), level)
            return replace(
                found,
                numerical_error=found.numerical_error + abs((found.fpr, found.fnr)[which] - limit),
            )
        share = float((limit - safe[which]) / (unsafe[which] - safe[which]))
        for side, rates in enumerate((safe, unsafe)):
            if abs(rates[which] - limit) <= 1e-12 * limit:  # The limit is met with no coin.
                return self._decision(sides[side != which], level)
        tie = combined(sides[1], sides[0], lambda loose, strict: loose & ~strict)
        fpr, fnr = (safe + share * (unsafe - safe)).tolist()
        strict, random = self._decision(sides[0], level), tuple(space.intervals(tie))
        return replace(
            strict,
            fpr=fpr,
            fnr=fnr,
            boundaries=_ends([*random, *space.intervals(sides[1])]),
            random_regions=random,
            randomization=1 - share if which else share,
            _regions=(sides[0], tie),
            _deterministic=self._decision(self._part_of_tie(sides[0], tie, which, limit), level),
        )

    def _part_of_tie(self, strict: Floats, tie: Floats, which: int, limit: float) -> Floats:
        """Instead of a coin, call as much of the tie positive as fits, from the positives' side."""
        line = Scale(np.dtype(np.float64), lower_is_positive=True)

        def region(key: int) -> Floats:
            side = np.array(
                [line.score(key)] if self.space.upwards else [-math.inf, line.score(key)]
            )
            return combined(strict, combined(tie, side, np.logical_and), np.logical_or)

        ends = line.keys(np.array([-math.inf, math.inf])).tolist()
        good, bad = ends if self.space.upwards == bool(which) else ends[::-1]
        return region(
            last_whole(
                lambda key: self.space.errors(region(key))[which] <= limit * (1 + 1e-12), good, bad
            )
        )


def _ends(intervals: Iterable[tuple[float, float]]) -> tuple[float, ...]:
    return tuple(sorted({end for interval in intervals for end in interval if math.isfinite(end)}))

"""Where on the line the likelihood ratio is above a level, and the errors of calling that positive.

A region is the ascending array of points at which it starts and stops: [a, b, c] is a <= x < b or
x >= c. Ratios are handled as log p(x | positive) - log p(x | negative).
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from cutwise._base.arrays import Bools, Floats
from cutwise.theory._laws import Continuous, Discrete, Law, subdivided
from cutwise.theory._normals import Quadratic

_SECTIONS = np.linspace(0, 1, 65)


def contains(region: Floats, x: Floats) -> Bools:
    inside: Bools = np.searchsorted(region, x, side="right") % 2 == 1
    return inside


def _region(starts: Floats, inside: Bools) -> Floats:
    """From consecutive cells, each given by where it starts."""
    return starts[np.diff(inside, prepend=False)]


def combined(a: Floats, b: Floats, keep: Callable[[Bools, Bools], Bools]) -> Floats:
    starts = np.union1d(a, b)
    return _region(starts, keep(contains(a, starts), contains(b, starts)))


class Space(Protocol):
    levels: tuple[float, float]
    """Below and above every finite log ratio."""
    upwards: bool
    """Whether the positives tend to lie above the negatives."""

    def above(self, level: float) -> Floats: ...
    def errors(self, region: Floats) -> tuple[float, float]: ...
    def intervals(self, region: Floats) -> list[tuple[float, float]]: ...
    def accuracy(self) -> float: ...


def _pairs(region: Floats) -> Floats:
    return np.append(region, [math.inf] * (len(region) % 2)).reshape(-1, 2)


def _filled(ratios: Floats) -> Floats:
    """Where neither class has any density, continue the ratio beside it."""
    known = ~np.isnan(ratios)
    return ratios[np.maximum.accumulate(np.where(known, np.arange(len(ratios)), known.argmax()))]


def _span(ratios: Floats) -> tuple[float, float]:
    finite = ratios[np.isfinite(ratios)]
    return 2 * float(finite.min(initial=0)) - 1, 2 * float(finite.max(initial=0)) + 1


class _Line:
    def __init__(self, negative: Law, positive: Law) -> None:
        self.negative, self.positive = negative, positive
        self.upwards = positive.median >= negative.median
        self.points = np.union1d(negative.points, positive.points)

    def ratio(self, x: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.positive.log_density(x) - self.negative.log_density(x)

    def errors(self, region: Floats) -> tuple[float, float]:
        edges = np.concatenate([[-math.inf], region, [math.inf]])
        fpr, fnr = self.negative.masses(edges)[1::2].sum(), self.positive.masses(edges)[::2].sum()
        return min(float(fpr), 1.0), min(float(fnr), 1.0)

    def intervals(self, region: Floats) -> list[tuple[float, float]]:
        return [(a, b) for a, b in _pairs(region).tolist()]

    def accuracy(self) -> float:
        return self.negative.error + self.positive.error


class Densities(_Line):
    """Two densities. Between neighbouring points their ratio is taken to be monotone."""

    def __init__(self, negative: Continuous, positive: Continuous) -> None:
        super().__init__(negative, positive)
        points = subdivided(self.points, 16)
        # A density's value at the very end of its support is a convention, so step inside.
        points = np.setdiff1d(points, [*negative.support, *positive.support])
        ends = [end for law in (negative, positive) for end in law.support if math.isfinite(end)]
        beside = np.concatenate(
            [np.add(ends, sign * 8 * np.spacing(np.abs(ends) + 1e-290)) for sign in (-1, 1)]
        )
        points = np.union1d(points, beside)
        self.points = np.union1d(points, self._turning_points(points))
        self.ratios = _filled(self.ratio(self.points))
        self.levels = _span(self.ratios)

    def _turning_points(self, points: Floats) -> Floats:
        ratios = self.ratio(points)
        with np.errstate(invalid="ignore"):
            slopes = np.diff(ratios)
            size = np.maximum(abs(slopes[:-1]), abs(slopes[1:]))
            turns = np.sign(slopes[:-1]) != np.sign(slopes[1:])
            at = np.flatnonzero(turns & np.isfinite(size) & (size > 1e-9 * (1 + abs(ratios[1:-1]))))
        low, high, sign = points[at], points[at + 2], np.sign(slopes[at] - slopes[at + 1])
        for _ in range(7):
            x = low[:, None] + (high - low)[:, None] * _SECTIONS
            best = x[
                np.arange(len(at)),
                np.nan_to_num(sign[:, None] * self.ratio(x), nan=-np.inf).argmax(axis=1),
            ]
            reach = (high - low) / 64
            low, high = np.maximum(best - reach, low), np.minimum(best + reach, high)
        return (low + high) / 2

    def above(self, level: float) -> Floats:
        inside = self.ratios > level
        at = np.flatnonzero(np.diff(inside))
        low, high, rows = self.points[at], self.points[at + 1], np.arange(len(at))
        for _ in range(12):
            if (high - low <= np.spacing(abs(high))).all():
                break
            x = low[:, None] + (high - low)[:, None] * _SECTIONS
            x[:, -1] = high
            ratios = self.ratio(x)
            changed = ((ratios > level) != inside[at, None]) & ~np.isnan(ratios)
            changed[:, 0], changed[:, -1] = False, True
            first = changed.argmax(axis=1)
            low, high = x[rows, first - 1], x[rows, first]
        # Rounding leaves a boundary at 0 as 3e-17. Say 0, if that changes no digit of either rate.
        for i in np.flatnonzero(
            (abs(high) < 1e-10) & (self.points[at] <= 0) & (self.points[at + 1] >= 0)
        ):
            tails = [
                f([0, high[i]])
                for law in (self.negative, self.positive)
                for f in (law.below, law.at_least)
            ]
            high[i] *= not all(math.isclose(*pair, rel_tol=1e-10) for pair in tails)
        return np.append([-math.inf] * int(inside[0]), high + 0.0)


class Atoms(_Line):
    """Two discrete distributions."""

    def __init__(self, negative: Discrete, positive: Discrete) -> None:
        super().__init__(negative, positive)
        self.ratios = _filled(self.ratio(self.points))
        self.levels = _span(self.ratios)

    def above(self, level: float) -> Floats:
        return _region(np.append(-math.inf, self.points[1:]), self.ratios > level)

    def intervals(self, region: Floats) -> list[tuple[float, float]]:
        """Closed intervals that end on possible values."""
        first, stop = np.searchsorted(self.points, _pairs(region)).T
        n = len(self.points)
        return [
            (
                float(self.points[a]) if a else -math.inf,
                float(self.points[b - 1]) if b < n else math.inf,
            )
            for a, b in zip(first.tolist(), stop.tolist(), strict=True)
            if a < b
        ]


class Singular(_Line):
    """One discrete class and one continuous: the discrete one's values give it away."""

    levels = (-1.0, 1.0)

    def above(self, level: float) -> Floats:
        law = self.positive if isinstance(self.positive, Discrete) else self.negative
        atoms = law.points[law.log_density(law.points) > -math.inf]
        region = np.stack([atoms, np.nextafter(atoms, math.inf)], axis=1).ravel()
        return region if law is self.positive else np.append(-math.inf, region)

    def errors(self, region: Floats) -> tuple[float, float]:
        return 0.0, 0.0

    def intervals(self, region: Floats) -> list[tuple[float, float]]:
        """The positives' values, or the open intervals between the negatives'."""
        first = 1 if isinstance(self.positive, Discrete) else 2
        ends = region.copy()
        ends[first::2] = region[first - 1 : -1 : 2]
        return super().intervals(ends)


class LogRatio:
    """A statistic that is itself the log ratio, so that every region is one cut."""

    upwards = True

    def __init__(self, negative: Quadratic, positive: Quadratic) -> None:
        self.negative, self.positive = negative, positive
        self.levels = negative.mean - 1200 * negative.sd, positive.mean + 1200 * positive.sd

    def above(self, level: float) -> Floats:
        return np.array([level])

    def errors(self, region: Floats) -> tuple[float, float]:
        (cut,) = region.tolist()
        return self.negative.tails(cut)[1], self.positive.tails(cut)[0]

    def intervals(self, region: Floats) -> list[tuple[float, float]]:
        return [(cut, math.inf) for cut in region.tolist()]

    def accuracy(self) -> float:
        return max(self.negative.error, self.positive.error)


def space_of(negative: Law | Quadratic, positive: Law | Quadratic) -> Space:
    if isinstance(negative, Continuous) and isinstance(positive, Continuous):
        return Densities(negative, positive)
    if isinstance(negative, Discrete) and isinstance(positive, Discrete):
        return Atoms(negative, positive)
    if isinstance(negative, Quadratic) or isinstance(positive, Quadratic):
        assert isinstance(negative, Quadratic) and isinstance(positive, Quadratic)
        return LogRatio(negative, positive)
    return Singular(negative, positive)

"""SciPy's old and new univariate distributions behind one interface, accurate in both tails."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from scipy import stats

from cutwise._base.arrays import Array, Floats
from cutwise._base.errors import InputError

_TAILS = 10.0 ** -np.array([300, 200, 100, 60, 40, 30, 25, *np.arange(20, 1.9, -0.5)])
_HALF = np.append(_TAILS, np.arange(1, 26) / 50)
_NEGLIGIBLE = -700.0
MOST_VALUES = 2**21
"""How many values of a discrete distribution are listed. The rest is lumped at the ends."""


@contextmanager
def quietly() -> Iterator[None]:
    """Far tails make SciPy warn about values that we then discard."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def _is_new(source: Any) -> bool:
    return hasattr(source, "iccdf")


def draw(source: Any, n: int, rng: np.random.Generator) -> Array:
    drawn = source.sample(n, rng=rng) if _is_new(source) else source.rvs(n, random_state=rng)
    return np.asarray(drawn)


def _quantiles(source: Any) -> Floats:
    """Points that resolve the density: quantiles far into both tails, also of a mixture's parts."""
    found = [np.array(source.support(), float), *map(_quantiles, getattr(source, "components", ()))]
    for inverse in (source.icdf, source.iccdf) if _is_new(source) else (source.ppf, source.isf):
        for shares in np.split(_HALF, [7, 27]):
            with suppress(ArithmeticError, RuntimeError, ValueError):
                found.append(inverse(shares))
    found.append(np.asarray(getattr(getattr(source, "dist", None), "_hbins", ()), float))
    points = np.concatenate(found)
    return np.unique(points[abs(points) < 1e300])


def subdivided(points: Floats, parts: int) -> Floats:
    inner = points[:-1, None] + np.diff(points)[:, None] * np.arange(parts) / parts
    return np.unique(np.append(inner, points[-1]))


class Continuous:
    def __init__(self, source: Any) -> None:
        self.source, self.error = source, 0.0
        with quietly():
            self.points = _quantiles(source)
            self.median = float(source.median())
        self.support = tuple(map(float, source.support()))

    def log_density(self, x: Floats) -> Floats:
        with quietly():
            return np.asarray(self.source.logpdf(x), float)

    def _tail(self, function: Callable[[Floats], Any], x: Any, at_top: float) -> Floats:
        x = np.asarray(x, float)
        with quietly():
            found = np.asarray(function(x), float)
        lost = np.where(x > self.median, at_top, 1 - at_top)  # Some formulas give NaN far out.
        return np.clip(np.where(np.isnan(found), lost, found), 0, 1)

    def below(self, x: Any) -> Floats:
        return self._tail(self.source.cdf, x, 1)

    def at_least(self, x: Any) -> Floats:
        return self._tail(self.source.ccdf if _is_new(self.source) else self.source.sf, x, 0)

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges, from whichever tail is smaller."""
        left, right = np.diff(self.below(edges)), -np.diff(self.at_least(edges))
        return np.maximum(np.where(edges[1:] <= self.median, left, right), 0)

    def mean_of(self, function: Callable[[Floats], Floats], points: Floats) -> float:
        """Gauss-Legendre between `points`, scaled to each cell's exact mass to survive poles."""
        edges = subdivided(points, 8)
        nodes, weights = np.polynomial.legendre.leggauss(4)
        x = edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2
        logs = np.clip(np.nan_to_num(self.log_density(x), nan=-np.inf), -1e300, 1e300)
        shares = weights * np.exp(logs - logs.max(axis=1, keepdims=True))
        masses = self.masses(edges)
        return float(masses @ np.average(function(x), axis=1, weights=shares) / masses.sum())


class Discrete:
    """Listed values with their probabilities. `error` is the mass that is not listed."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.support = tuple(map(float, source.support()))
        with quietly():
            self.median = float(source.median())
        listed = getattr(getattr(source, "dist", None), "xk", None)
        if listed is not None:
            self.points = np.asarray(listed + (self.support[0] - listed[0]), float)
            with quietly():
                self.logs = np.log(source.dist.pk)
        else:
            self.points = np.arange(-self._reach(-1), self._reach(1) + 1) + self.median
            self.logs = self._log_mass(self.points)
        self.mass = np.exp(self.logs)
        self.error = abs(1 - math.fsum(self.mass.tolist()))
        if self.error > 1e-3:
            raise InputError(
                f"A discrete distribution may spread over {MOST_VALUES:,} values at most. "
                "Use a continuous approximation."
            )
        if self.error > 1e-12 and self.points[-1] < self.support[1] and self.logs[-1] > _NEGLIGIBLE:
            self.mass[-1] += self.error
        self._below = np.append(0, np.cumsum(self.mass)).clip(max=1)
        self._at_least = np.append(np.cumsum(self.mass[::-1])[::-1], 0).clip(max=1)

    def _log_mass(self, x: Any) -> Floats:
        with quietly():
            return np.asarray(np.nan_to_num(self.source.logpmf(x), nan=-np.inf, neginf=-np.inf))

    def _reach(self, sign: int) -> int:
        room, reach = sign * (self.support[sign > 0] - self.median), 16
        while (
            reach < min(room, MOST_VALUES // 2)
            and self._log_mass(self.median + sign * reach) > _NEGLIGIBLE
        ):
            reach *= 2
        return round(min(reach, room))

    def log_density(self, x: Floats) -> Floats:
        """Listed values first: shifting a lattice by a fraction makes SciPy miss its own points."""
        at = np.minimum(np.searchsorted(self.points, x), len(self.points) - 1)
        return np.where(self.points[at] == x, self.logs[at], self._log_mass(x))

    def below(self, x: Any) -> Floats:
        return np.asarray(self._below[np.searchsorted(self.points, x)])

    def at_least(self, x: Any) -> Floats:
        return np.asarray(self._at_least[np.searchsorted(self.points, x)])

    def masses(self, edges: Floats) -> Floats:
        cells = np.searchsorted(edges, self.points, side="right")
        return np.bincount(cells, self.mass, len(edges) + 1)[1:-1].astype(np.float64)

    def mean_of(self, function: Callable[[Floats], Floats], points: Floats) -> float:
        return float(self.mass @ function(self.points))


Law = Continuous | Discrete


def law_of(source: Any, name: str) -> Law:
    if isinstance(source, stats.rv_continuous | stats.rv_discrete):
        if source.numargs:
            raise InputError(f"{name} needs its parameters: {source.name}({source.shapes}).")
        source = source()
    family = getattr(source, "dist", None)
    if isinstance(source, type) or not (
        _is_new(source) or isinstance(family, stats.rv_continuous | stats.rv_discrete)
    ):
        raise InputError(
            f"{name} must be a SciPy distribution, such as scipy.stats.norm(0, 1), not "
            f"{type(source).__name__}."
        )
    try:
        with quietly():
            ends = np.array(source.support(), float)
            valid = ends.shape != (2,) or (
                not np.isnan(ends).any() and np.isfinite(source.median())
            )
    except (TypeError, ValueError):
        ends, valid = np.zeros(2), False
    if ends.shape != (2,):
        raise InputError(f"{name} must be one distribution, but its parameters are arrays.")
    if not valid:
        raise InputError(
            f"{name} has parameters outside their range, such as a scale that is not above 0."
        )
    discrete = isinstance(family, stats.rv_discrete) or any(
        c.__name__ == "DiscreteDistribution" for c in type(source).__mro__
    )
    return Discrete(source) if discrete else Continuous(source)

"""Two multivariate normals, reduced to one number: the log of their likelihood ratio.

With unequal covariances that is a quadratic form in independent normals. Its tails come from
inverting the moment generating function along a path through the saddle point, which keeps their
relative accuracy however small they are.
"""

import math
from typing import Any

import numpy as np
from scipy import linalg, optimize

from cutwise._base.arrays import Floats
from cutwise._base.errors import InputError

_STEP = 0.06
_RADII = np.exp(np.arange(-36, 70, _STEP))


def is_multivariate(source: Any) -> bool:
    return type(source).__name__ == "multivariate_normal_frozen"


class Quadratic:
    """The law of shift + sum(a z² + b z), for independent standard normal z."""

    def __init__(self, a: Floats, b: Floats, shift: float) -> None:
        self.a, self.b, self.shift = a, b, shift
        self.mean, self.sd = shift + float(a.sum()), math.sqrt(float((2 * a**2 + b**2).sum()))
        self.error = 0.0
        """The largest relative error estimated for any tail so far."""

    def __neg__(self) -> "Quadratic":
        return Quadratic(-self.a, self.b, -self.shift)

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(
            np.append(self.a, other.a), np.append(self.b, other.b), self.shift + other.shift
        )

    def _exponent(self, s: Any, x: float) -> Any:
        s = np.asarray(s)[..., None]
        rest = 1 - 2 * self.a * s
        return ((self.b * s) ** 2 / (2 * rest) - np.log(rest) / 2).sum(axis=-1) + s[..., 0] * (
            self.shift - x
        )

    def _saddle(self, x: float) -> float | None:
        def slope(log_s: float) -> float:
            s = math.exp(log_s)
            rest = 1 - 2 * self.a * s
            return (
                float((self.a / rest + self.b**2 * s * (1 - self.a * s) / rest**2).sum())
                + self.shift
                - x
                - 1 / s
            )

        top = math.log((1 - 1e-12) / (2 * self.a.max()) if self.a.max() > 0 else 1e14 / self.sd)
        if slope(top) <= 0:  # x is beyond the largest possible value.
            return None
        return math.exp(optimize.brentq(slope, min(top, -math.log(self.sd)) - 10, top, xtol=1e-6))

    def _upper(self, x: float) -> tuple[float, float]:
        """P(Q >= x) for x from the mean up, and its relative error."""
        s = self._saddle(x) if x < math.inf else None
        if s is None or (peak := float(self._exponent(s, x))) < -720:
            return 0.0, 0.0
        rest = 1 - 2 * self.a * s
        width = 1 / math.sqrt(
            float((2 * (self.a / rest) ** 2 + self.b**2 / rest**3).sum()) + 1 / s**2
        )
        best = (math.inf, 0.0)
        for tilt in (1, -1, 0):  # Leaning the path to one side damps the oscillation.
            steps = width * _RADII * np.exp(1j * math.pi * (0.5 - tilt / 8))
            with np.errstate(all="ignore"):
                terms = np.exp(self._exponent(s + steps, x) - peak) * steps / (s + steps)
                spent = np.flatnonzero((abs(terms) < 1e-17 * width / s) & (_RADII > 1))
                terms = terms[: spent[0] if len(spent) else None]
                fine, coarse = terms.imag.sum(), 2 * terms.imag[::2].sum()
                error = (abs(fine - coarse) + 1e-15 * abs(terms).sum()) / abs(fine)
            if error < best[0]:
                best = (float(error), float(fine))
            if best[0] < 1e-10:
                break
        return max(0.0, math.exp(peak) * best[1] * _STEP / math.pi), best[0]

    def tails(self, x: float) -> tuple[float, float]:
        """P(Q < x) and P(Q >= x)."""
        small, error = self._upper(x) if x >= self.mean else (-self)._upper(-x)
        self.error = max(self.error, error * (small > 1e-100))
        return (1 - small, small) if x >= self.mean else (small, 1 - small)

    def below(self, x: Any) -> Floats:
        return np.asarray(np.vectorize(lambda v: self.tails(v)[0], otypes=[float])(x))

    def at_least(self, x: Any) -> Floats:
        return np.asarray(np.vectorize(lambda v: self.tails(v)[1], otypes=[float])(x))

    @property
    def points(self) -> Floats:
        return self.mean + self.sd * np.sinh(np.linspace(-4, 4, 101))


class NormalPair:
    """In coordinates u, the negatives are standard normal and the positives N(mean, variances)."""

    def __init__(self, negative: Any, positive: Any) -> None:
        if negative.dim != positive.dim:
            raise InputError(
                f"negative has {negative.dim} dimensions, but positive has {positive.dim}."
            )
        self.dim, self.origin = negative.dim, negative.mean
        try:
            variances, self.axes = linalg.eigh(positive.cov, negative.cov)
            valid = (
                variances.min() > 1e-14 * variances.max()
                and np.isfinite(positive.mean - negative.mean).all()
            )
        except (linalg.LinAlgError, ValueError):
            valid = False
        if not valid:
            raise InputError(
                "The means must be finite and both covariance matrices positive definite."
            )
        variances = np.where(abs(variances - 1) < 1e-12, 1, variances)
        mean = (positive.mean - negative.mean) @ self.axes
        shift = -float((np.log(variances) + mean**2 / variances).sum()) / 2
        self.negative = Quadratic((1 - 1 / variances) / 2, mean / variances, shift)
        self.positive = Quadratic(
            (variances - 1) / 2,
            mean * np.sqrt(variances),
            float((mean**2 - np.log(variances)).sum()) / 2,
        )

    def log_ratio(self, x: Any) -> Floats:
        """log p(x | positive) - log p(x | negative), for each row."""
        try:
            rows = np.asarray(x, float)
        except (TypeError, ValueError):
            raise InputError("x must be numbers.") from None
        rows = rows[:, None] if self.dim == 1 and rows.ndim == 1 else np.atleast_2d(rows)
        if rows.ndim != 2 or rows.shape[1] != self.dim or not np.isfinite(rows).all():
            raise InputError(
                f"x must be finite, with one row for each case and {self.dim} columns."
            )
        u, form = (rows - self.origin) @ self.axes, self.negative
        ratio: Floats = u**2 @ form.a + u @ form.b + form.shift
        return ratio

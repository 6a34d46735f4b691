"""Checks on the options that many functions share."""

import math
import numbers
from collections.abc import Collection
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise._base import text
from cutwise._base.arrays import Seed
from cutwise._base.errors import InputError

Prevalence: TypeAlias = float | Literal["sample"] | None


def real(value: Any, name: str) -> float:
    """Any number but NaN. A whole-number type stays an exact `int`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
        raise InputError(f"{name} must be a number, not {text.quoted(value)}.")
    if not isinstance(value, numbers.Integral):
        return float(value)
    if int(value).bit_length() > 1000:
        raise InputError(f"{name} is too large.")
    return int(value)


def finite(value: Any, name: str) -> float:
    """A finite number."""
    if math.isinf(real(value, name)):
        raise InputError(f"{name} must be finite, not {value}.")
    return float(value)


def positive(value: Any, name: str) -> float:
    """A finite number above zero."""
    if finite(value, name) <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    return float(value)


def whole(value: Any, name: str, least: int, most: int) -> int:
    """A whole number from `least` to `most`."""
    if not least <= real(value, name) <= most or value != int(value):
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value}.")
    return int(value)


def share(value: Any, name: str) -> float:
    """A number strictly between 0 and 1."""
    if not 0 < real(value, name) < 1:
        hint = f" For {value:g}%, give {value / 100:g}." if 1 < value < 100 else ""
        raise InputError(f"{name} must be above 0 and below 1, not {value:g}.{hint}")
    return float(value)


def prevalence(value: Prevalence) -> float | None:
    """A stated prevalence, or None for the sample's own."""
    if value is None or (isinstance(value, str) and value == "sample"):
        return None
    return share(value, "prevalence")


def flag(value: Any, name: str) -> bool:
    """True or False, and nothing that is merely truthy."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {text.quoted(value)}.")
    return bool(value)


def choice(value: Any, name: str, allowed: Collection[str]) -> str:
    """One of a few strings."""
    if not isinstance(value, str) or value not in allowed:
        known = ", ".join(map(repr, allowed))
        raise InputError(f"{name} must be one of {known}, not {text.quoted(value)}.")
    return value


def generator(rng: Seed) -> "np.random.Generator":
    """A generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed of 0 or more, or a Generator, not {rng!r}.") from None


def decimal(value: float) -> Fraction:
    """The decimal that was typed, exactly: in floats, 100 * (1 - 0.9) is under 10."""
    return Fraction(repr(value))


def complement(value: float) -> float:
    """1 - value, as a decimal."""
    return float(1 - decimal(value))

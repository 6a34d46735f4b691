"""What all results have in common, and the simplest of them."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from cutwise._base import text

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def result(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that keeps `Result`'s printing and equality."""
    return dataclass(frozen=True, repr=False, eq=False)(cls)


@result
class Result:
    """Frozen, owns read-only arrays, prints readably and converts to plain Python."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as dicts, lists, numbers and strings."""
        names = [f.name for f in dataclasses.fields(self) if not f.name.startswith("_")]
        return {name: plain(getattr(self, name)) for name in names}

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.to_dict()})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result) or type(other) is not type(self):
            return NotImplemented
        return bool(strict(self.to_dict()) == strict(other.to_dict()))

    def __hash__(self) -> int:
        return hash(type(self))


def plain(value: Any) -> Any:
    """A value with results, arrays and NumPy scalars replaced by built-in types."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def strict(value: Any) -> Any:
    """A plain value that strict JSON can hold: NaN as None, infinities as "inf" and "-inf"."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def to_json(value: Any) -> str:
    """Strict JSON for any result, or any nesting of results."""
    return json.dumps(strict(plain(value)), indent=2, allow_nan=False)


@result
class Estimate(Result):
    """A value with its two-sided confidence interval. What is undefined is NaN."""

    value: float
    low: float
    high: float
    std_error: float
    method: str
    confidence: float = 0.95
    notes: tuple[str, ...] = ()

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        value, low, high = text.numbers(self.value, self.low, self.high)
        interval = f"{text.stated(self.confidence)} interval {low} to {high}"
        if math.isnan(self.low):
            interval = "no interval"
        return text.with_notes(f"{value} ({interval}; {self.method} method)", self.notes)

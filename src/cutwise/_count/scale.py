"""Scores as integer keys that ascend from the most positive score to the least.

Past this module there is one number type and one direction. Equal scores have equal keys, and
different scores different ones, so nothing is rounded. A threshold becomes an *edge*: a case is
called positive when its key is at most the edge.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise._base.arrays import EXACT_INTEGERS, Array, Bools, Ints

_SIGN = -(2**63)
_MAGNITUDE = 2**63 - 1
NOTHING, EVERYTHING = -(2**64), 2**64
"""Edges beyond every key."""


def _fold_negatives(bits: Ints) -> Ints:
    """Doubles of negative sign run backwards as integers. Turn them round, or back, in place."""
    mask = bits >> 63
    mask &= _MAGNITUDE
    bits ^= mask
    return bits


@dataclass(frozen=True)
class Scale:
    """The number type and direction of some scores."""

    dtype: np.dtype[Any]
    lower_is_positive: bool

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def _offset(self) -> int:
        return _SIGN if self.dtype.kind == "u" and self.dtype.itemsize == 8 else 0

    def _signed(self, scores: Array) -> Array:
        # Adding to or subtracting from 0.0 also turns -0.0 into 0.0.
        operation = np.add if self.lower_is_positive else np.subtract
        signed: Array = operation(0.0, scores, dtype=np.float64)
        return signed

    def keys(self, scores: Array) -> Ints:
        """New keys for scores that hold no NaN."""
        if self.is_float:
            return _fold_negatives(self._signed(scores).view(np.int64))
        keys = scores.astype(np.int64)
        keys ^= self._offset if self.lower_is_positive else ~self._offset
        return keys

    def scores(self, keys: Ints) -> Array:
        """The scores back, as 64-bit floats or integers."""
        if self.is_float:
            return self._signed(_fold_negatives(keys.copy()).view(np.float64))
        scores = keys ^ (self._offset if self.lower_is_positive else ~self._offset)
        return scores.view(np.uint64) if self._offset else scores

    def score(self, key: int) -> float:
        """One score, as a Python float or an exact int."""
        score: float = self.scores(np.array([key], np.int64)).item()
        return score

    def thresholds(self, keys: Ints) -> Array:
        """Scores as doubles, or as Python integers if doubles would round them."""
        scores = self.scores(keys)
        large = not self.is_float and max(-int(scores.min()), int(scores.max())) > EXACT_INTEGERS
        return scores.astype(object if large else np.float64, copy=False)

    def edge(self, threshold: float) -> int:
        """The largest key that the threshold calls positive, by exact comparison."""
        lower = self.lower_is_positive
        if self.is_float:
            nearest = float(threshold)
            if nearest > threshold if lower else nearest < threshold:
                nearest = math.nextafter(nearest, -math.inf if lower else math.inf)
            return int(self.keys(np.array([nearest]))[0])
        if math.isinf(threshold):
            return EVERYTHING if (threshold > 0) == lower else NOTHING
        if lower:
            return math.floor(threshold) + self._offset
        return ~(math.ceil(threshold) + self._offset)


def called_positive(scores: Array, threshold: float, lower_is_positive: bool) -> Bools:
    """`scores >= threshold` (or `<=`), with neither side rounded to the other's type."""
    scale = Scale(scores.dtype, lower_is_positive)
    return scale.keys(scores) <= scale.edge(threshold)

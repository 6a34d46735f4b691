"""The errors and the warning that cutwise raises."""

import sys
import warnings
from types import FrameType


class CutwiseError(Exception):
    """Base of every error that cutwise raises on purpose."""


class InputError(CutwiseError, ValueError):
    """The data or an option is wrong or ambiguous. The message says what to change."""


class UnattainableError(CutwiseError):
    """This sample cannot support the goal.

    Attributes:
        needed: The least number of cases (or clusters) of the limited class that could.
        best_limit: The strictest limit that this sample supports at the confidence asked for.
        best_confidence: The highest confidence that it supports at the limit asked for.

    Each is None where there is no such value.
    """

    def __init__(
        self,
        message: str,
        needed: int | None = None,
        best_limit: float | None = None,
        best_confidence: float | None = None,
    ) -> None:
        super().__init__(message)
        self.needed = needed
        self.best_limit = best_limit
        self.best_confidence = best_confidence


class CutwiseWarning(UserWarning):
    """The result is valid, but probably not what was wanted."""


def warn(message: str) -> None:
    """Raise a `CutwiseWarning` that points at the caller's line, however deep we are."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("cutwise."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CutwiseWarning, stacklevel=level)

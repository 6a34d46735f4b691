"""Bisection, for the common paths where importing `scipy.optimize` would cost more than solving."""

from collections.abc import Callable


def boundary(holds: Callable[[float], bool], good: float, bad: float, steps: int = 60) -> float:
    """The point nearest `bad` at which `holds` is still true. Neither end is evaluated."""
    for _ in range(steps):
        middle = (good + bad) / 2
        if middle in (good, bad):
            break
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def last_whole(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """The same over whole numbers."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good

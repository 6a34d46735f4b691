"""Root finding, where importing `scipy.optimize` would cost more than solving."""

from collections.abc import Callable


def boundary(holds: Callable[[float], bool], good: float, bad: float, steps: int = 60) -> float:
    """The point nearest `bad` at which `holds` is still true. Neither end is evaluated."""
    for _ in range(steps):
        middle = (good + bad) / 2
        if middle in (good, bad):
            break
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def zero_of(falling: Callable[[float], float], left: float, right: float) -> float:
    """Where a smooth function falls through 0 between two ends, or else one of them (Illinois)."""
    above, below, moved = falling(left), falling(right), 0
    if above <= 0 or below >= 0:
        return left if above <= 0 else right
    tolerance = 1e-9 * (above - below)
    for _ in range(60):
        x = left + (right - left) * above / (above - below)
        y = falling(x)
        if abs(y) <= tolerance:
            break
        # Halving the value at an end that stays put twice keeps both ends closing in.
        if y > 0:
            left, above, below, moved = x, y, below / (2 if moved == 1 else 1), 1
        else:
            right, below, above, moved = x, y, above / (2 if moved == -1 else 1), -1
    return x


def last_whole(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """The same over whole numbers."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good

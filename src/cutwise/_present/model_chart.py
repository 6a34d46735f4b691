"""Chart data for known distributions."""

import numpy as np

from cutwise._base.arrays import Floats
from cutwise._base.errors import InputError
from cutwise._present.charts import GUIDE, NEGATIVE, POSITIVE, Chart, Series
from cutwise._present.sweep import Axis
from cutwise.theory import Decision, Model
from cutwise.theory._laws import Continuous, Discrete
from cutwise.theory._normals import Quadratic
from cutwise.theory._regions import contains

_MOST_BARS = 200


def _span(model: Model, boundaries: tuple[float, ...]) -> tuple[float, float]:
    """Nearly all of both classes, without letting a heavy tail flatten the picture."""
    points = model._points
    below = np.array([law.below(points) for law in model._laws])

    def within(tail: float) -> tuple[float, float]:
        first = max(0, int(np.count_nonzero(below.max(axis=0) <= tail)) - 1)
        return float(points[first]), float(
            points[int(np.count_nonzero(below.min(axis=0) < 1 - tail)) - 1]
        )

    (low, high), (a, b) = within(0.0005), within(0.1)
    reach = 1.5 * (b - a) or 1.0
    shown = [
        max(low, a - reach),
        min(high, b + reach),
        *(x for x in boundaries if a - 2 * reach < x < b + 2 * reach),
    ]
    margin = 0.04 * (max(shown) - min(shown)) + 0.6 * any(
        isinstance(law, Discrete) for law in model._laws
    )
    return min(shown) - margin, max(shown) + margin


def _outline(
    law: Continuous | Discrete | Quadratic, x: Floats, side: int
) -> tuple[Floats, Floats, Floats]:
    """Where to draw, how high, and the value of x that each point stands for."""
    if isinstance(law, Quadratic):
        edges = np.linspace(x[0], x[-1], 161)
        return (
            x,
            np.interp(x, (edges[1:] + edges[:-1]) / 2, np.diff(law.below(edges)) / np.diff(edges)),
            x,
        )
    if isinstance(law, Continuous):
        return x, np.nan_to_num(np.exp(law.log_density(x)), posinf=np.nan), x
    shown = (law.points >= x[0]) & (law.points <= x[-1])
    values, mass = law.points[shown], law.mass[shown]
    if len(values) > _MOST_BARS:
        return values, mass, values
    width = 0.4 * side * np.diff(values).min(initial=1)  # The two classes' bars stand side by side.
    corners = values[:, None] + np.sort([0, 0, width, width])
    return corners.ravel(), (mass[:, None] * [0, 1, 1, 0]).ravel(), values.repeat(4)


def model_chart(model: Model, decision: Decision | None) -> Chart:
    if not isinstance(model, Model) or not isinstance(decision, Decision | None):
        raise InputError("Expected a theory Model, and optionally a Decision from its decide().")
    boundaries = () if decision is None else decision.boundaries
    low, high = _span(model, boundaries)
    near = np.add.outer(
        [b for b in boundaries if low < b < high], np.array([-1e-9, 1e-9]) * (high - low)
    )
    x = np.union1d(np.linspace(low, high, 800), near)
    outlines = [_outline(law, x, side) for law, side in zip(model._laws, (-1, 1), strict=True)]
    top = 1.65 * max(float(np.nanquantile(y, 0.995)) for _, y, _ in outlines)
    series = [
        Series(at, y, colour, name, dash)
        for (at, y, _), colour, name, dash in zip(
            outlines,
            (NEGATIVE, POSITIVE),
            ("Negatives", "Positives"),
            ("solid", "dash"),
            strict=True,
        )
    ]
    if decision is not None:
        positive, tie = decision._regions

        def chance(values: Floats) -> Floats:
            return contains(positive, values) + decision.randomization * contains(tie, values)

        (a, neg, of_a), (b, pos, of_b) = outlines
        discrete = all(isinstance(law, Discrete) for law in model._laws)
        nearest = (
            model._points[np.searchsorted(model._points[1:] / 2 + model._points[:-1] / 2, x)]
            if discrete
            else x
        )
        series += [
            Series(x, top * chance(nearest), GUIDE, "Called positive", base=0 * x, opacity=0.15),
            Series(
                a,
                neg * chance(of_a),
                NEGATIVE,
                f"False positives ({decision.fpr:.3g})",
                base=0 * a,
                opacity=0.6,
            ),
            Series(
                b,
                pos * (1 - chance(of_b)),
                POSITIVE,
                f"False negatives ({decision.fnr:.3g})",
                base=0 * b,
                opacity=0.6,
            ),
        ]
    label = "x" if model._pair is None else "Log likelihood ratio"
    height = "Probability" if all(isinstance(law, Discrete) for law in model._laws) else "Density"
    return Chart("The two classes", Axis(label, low, high), Axis(height, 0, top), series)

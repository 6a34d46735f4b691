"""The door for data in memory: all that lies beyond it may assume clean arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cutwise._base import options
from cutwise._base.arrays import EXACT_INTEGERS, Array, Bools, Floats, Ints
from cutwise._base.errors import InputError
from cutwise._read import containers, labels
from cutwise._read.containers import Column

_WEIGHT_RANGE = 1e-60, 1e60  # For a class's largest weight, so that products of sums stay finite.


class NoCasesError(InputError):
    """No row is left to count."""


class Unlabelled(NamedTuple):
    """The dropped rows that have a score and no label."""

    scores: Array
    frequency: Floats | None


@dataclass(frozen=True)
class Cases:
    """Complete rows with a mass above zero. The arrays may be the user's: never write to them."""

    positive: Bools
    scores: tuple[Array, ...]
    frequency: Floats | None = None
    weight: Floats | None = None
    cluster: Ints | None = None
    """Numbered from 0 without gaps."""
    n_dropped: int = 0
    pos_label: Any = 1
    unlabelled: Unlabelled | None = None

    @property
    def n_clusters(self) -> int:
        return 0 if self.cluster is None else int(self.cluster.max()) + 1


def _check_mass(column: Column, name: str, *, whole: bool) -> None:
    values = column.values
    bad = ~((values >= 0) & (values < np.inf))
    if whole and values.dtype.kind == "f":
        bad |= values != np.floor(values)
    if column.missing is not None:
        bad &= ~column.missing
    if bad.any():
        value = values[bad.argmax()]
        fault = "negative" if value < 0 else "infinite" if value == np.inf else "fractional"
        advice = " It counts cases; pass weights as sample_weight=." * (fault == "fractional")
        raise InputError(
            f"{name} has a {fault} value, {value}, at position {bad.argmax()}, "
            f"counting from 0.{advice}"
        )


def _usable_rows(columns: dict[str, Column], policy: str | None) -> tuple[Bools | None, int]:
    """Which rows count (None for all), and how many were dropped for a missing value."""
    absent = None
    for name in ("frequency", "sample_weight"):
        if name in columns:
            _check_mass(columns[name], name, whole=name == "frequency")
            values, missing = columns[name]
            zero = values == 0 if missing is None else (values == 0) & ~missing
            absent = zero if absent is None else absent | zero
    gaps = None
    for name, (_, missing) in columns.items():
        if missing is not None:
            missing = missing if absent is None else missing & ~absent
            if policy != "drop":
                advice = 'Use missing="drop" to leave those rows out.' if policy else "Remove them."
                containers.refuse_missing(missing, name, advice)
            gaps = missing if gaps is None else gaps | missing
    unusable = gaps if absent is None else absent if gaps is None else absent | gaps
    keep = ~unusable if unusable is not None and unusable.any() else None
    return keep, 0 if gaps is None else int(gaps.sum())


def unlabelled_rows(
    label: Column, score: Column, frequency: Column | None, weight: Column | None
) -> Unlabelled | None:
    if label.missing is None:
        return None
    rows = label.missing if score.missing is None else label.missing & ~score.missing
    if weight is not None:  # A row that weighs nothing is no case, with or without a label.
        rows = rows & ((weight.values != 0) | (False if weight.missing is None else weight.missing))
    if frequency is None:
        return Unlabelled(score.values[rows], None)
    cases = frequency.values[rows].astype(np.float64)
    if frequency.missing is not None:
        cases[frequency.missing[rows]] = 1
    return Unlabelled(score.values[rows], cases)


def check_totals(cases: float, largest_weights: list[float]) -> None:
    """Refuse frequencies and weights that doubles cannot add up."""
    if cases >= EXACT_INTEGERS:
        raise InputError("The frequencies add up to 2**53 or more, which cannot be counted.")
    low, high = _WEIGHT_RANGE
    if any(largest and not low <= largest <= high for largest in largest_weights):
        raise InputError(
            f"Each class's largest weight must be between {low:g} and {high:g}. Rescale them."
        )


def read_cases(
    y_true: Any,
    scores: dict[str, Any],
    *,
    pos_label: Any = None,
    frequency: Any = None,
    sample_weight: Any = None,
    cluster: Any = None,
    missing: str | None = "raise",
    choose: Callable[[list[Any]], Any] | None = None,
) -> Cases:
    """Validate labels, one or more named scores and the sampling design.

    `missing=None` is for callers that have no option to drop. `choose` replaces our convention for
    picking the positive among the labels found.
    """
    if missing is not None:
        options.choice(missing, "missing", ("raise", "drop"))
    design = {"frequency": frequency, "sample_weight": sample_weight, "cluster": cluster}
    given = {"y_true": y_true, **scores, **{k: v for k, v in design.items() if v is not None}}
    containers.check_aligned(given)
    columns = {
        name: (containers.column if name in ("y_true", "cluster") else containers.numeric)(v, name)
        for name, v in given.items()
    }
    n = len(columns["y_true"].values)
    for name, (values, _) in columns.items():
        if len(values) != n:
            raise InputError(f"The lengths differ: y_true has {n:,} and {name} {len(values):,}.")

    keep, n_dropped = _usable_rows(columns, missing)
    arrays = {name: c.values if keep is None else c.values[keep] for name, c in columns.items()}
    if not len(arrays["y_true"]):
        cause = "every row has a missing value or counts for zero" if n else "the data is empty"
        raise NoCasesError(f"There are no cases: {cause}.")
    found, is_last = labels.two_labels(arrays["y_true"], "y_true")
    label = choose(found) if choose else labels.positive_label(found, pos_label)
    positive = is_last if found[-1] == label else ~is_last & (found[0] == label)
    counts, weights = (
        arrays[name].astype(np.float64, copy=False) if name in arrays else None
        for name in ("frequency", "sample_weight")
    )
    check_totals(
        0 if counts is None else counts.sum(),
        [] if weights is None else [(weights * rows).max() for rows in (positive, ~positive)],
    )
    clusters = None if cluster is None else containers.factorize(arrays["cluster"], "cluster")[1]
    kept_scores = tuple(arrays[name] for name in scores)
    unlabelled = None
    if n_dropped and len(scores) == 1:
        unlabelled = unlabelled_rows(
            columns["y_true"],
            columns[next(iter(scores))],
            columns.get("frequency"),
            columns.get("sample_weight"),
        )
    return Cases(positive, kept_scores, counts, weights, clusters, n_dropped, label, unlabelled)

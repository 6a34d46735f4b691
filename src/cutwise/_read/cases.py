"""From validated columns to cases. Arrays, data frames and files all come this way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from cutwise._base.arrays import Array, Bools, Floats, Ints
from cutwise._read import containers
from cutwise._read.containers import Column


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
    """Numbered from 0 without gaps, unless these are only a batch of the cases."""
    n_dropped: int = 0
    unlabelled: Unlabelled | None = None


class CaseColumns(NamedTuple):
    """Validated rows with a mass above zero, some of which may lack a value."""

    label: Column
    """True for a positive, once the labels are resolved."""
    scores: tuple[Column, ...]
    frequency: Column | None = None
    weight: Column | None = None
    cluster: Column | None = None
    group: Column | None = None
    """Each row's position among the groups' names."""

    def present(self) -> list[Column]:
        optional = self.frequency, self.weight, self.cluster, self.group
        return [self.label, *self.scores, *(column for column in optional if column is not None)]

    def map(self, change: Callable[[Column], Column]) -> "CaseColumns":
        optional = self.frequency, self.weight, self.cluster, self.group
        return CaseColumns(
            change(self.label),
            tuple(map(change, self.scores)),
            *(None if column is None else change(column) for column in optional),
        )

    def take(self, rows: Array) -> "CaseColumns":
        return self.map(lambda column: column.take(rows))

    def incomplete(self) -> Bools | None:
        """The rows that lack any value, or None if no row does."""
        gaps = [column.missing for column in self.present() if column.missing is not None]
        return reduce(np.logical_or, gaps) if gaps else None

    def by_group(self, n_groups: int) -> list["CaseColumns"]:
        assert self.group is not None
        return [self.take(rows) for rows in containers.rows_by_code(self.group, n_groups)]


def _floats(column: Column | None) -> Floats | None:
    return None if column is None else column.values.astype(np.float64, copy=False)


def lacking_a_label(columns: CaseColumns) -> Bools | None:
    """Those that have scores. A rule's calls on them show if labels go missing at random."""
    # A row without a group is dropped from every count, as one without a label is.
    gaps = [c.missing for c in (columns.label, columns.group) if c and c.missing is not None]
    if not gaps:
        return None
    rows: Bools = reduce(np.logical_or, gaps)
    for score in columns.scores:
        if score.missing is not None:
            rows = rows & ~score.missing
    return rows


def known_frequency(columns: CaseColumns) -> Floats | None:
    """A row whose frequency is missing is one case."""
    if columns.frequency is None:
        return None
    values, missing = columns.frequency
    return (values if missing is None else np.where(missing, 1, values)).astype(np.float64)


def _unlabelled(columns: CaseColumns) -> Unlabelled | None:
    rows = lacking_a_label(columns) if len(columns.scores) == 1 else None
    if rows is None:
        return None
    left = columns.take(rows)
    return Unlabelled(left.scores[0].values, known_frequency(left))


def as_cases(complete: CaseColumns) -> Cases:
    """Their clusters stay as they were given."""
    return Cases(
        positive=complete.label.values,
        scores=tuple(column.values for column in complete.scores),
        frequency=_floats(complete.frequency),
        weight=_floats(complete.weight),
        cluster=None if complete.cluster is None else complete.cluster.values,
    )


def complete_cases(columns: CaseColumns) -> Cases:
    """The rows that have every value, of which there may be none."""
    incomplete = columns.incomplete()
    if incomplete is None:
        cases = as_cases(columns)
    else:
        cases = replace(
            as_cases(columns.take(~incomplete)),
            n_dropped=int(np.count_nonzero(incomplete)),
            unlabelled=_unlabelled(columns),
        )
    if cases.cluster is None:
        return cases
    return replace(cases, cluster=containers.factorize(cases.cluster, "cluster")[1])

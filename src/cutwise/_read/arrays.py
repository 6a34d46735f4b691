"""The door for columns in memory: all that lies beyond it may assume clean arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cutwise._base.arrays import Array, Bools, Ints, Values
from cutwise._base.errors import InputError
from cutwise._read import containers, labels, levels, validation
from cutwise._read.cases import CaseColumns, Cases, complete_cases
from cutwise._read.coding import Coding
from cutwise._read.containers import Column
from cutwise._read.labels import Classes
from cutwise._read.levels import Stated
from cutwise._read.scores import Scores, ranked
from cutwise._read.scores import read as read_scores
from cutwise._read.validation import Mass, NoCasesError

Resolver = Callable[[Mapping[object, int]], Classes]
"""Sorts a column's values, each given with its number of rows, into the two classes."""

_NO_CASES = "There are no cases: every row has a missing value or counts for zero."


class Named(NamedTuple):
    """A user's column, with what to call it in an error."""

    name: str
    values: Values


def named(name: str, values: Values | None) -> Named | None:
    return None if values is None else Named(name, values)


def _checked_mass(given: Named, role: Mass) -> Column:
    values, missing = containers.numeric(given.values, given.name)
    values = values.astype(np.float64, copy=False)
    bad = validation.is_bad_mass(values, role, np.floor)
    if missing is not None:
        bad &= ~missing
    if bad.any():
        first = int(bad.argmax())
        raise validation.bad_mass(given.name, role, float(values[first]), containers.place(first))
    return Column(values, missing)


def _rows_without_mass(columns: CaseColumns) -> Bools | None:
    """A row whose frequency or weight is 0 is absent, whatever else it holds."""
    absent = None
    for column in columns.frequency, columns.weight:
        if column is not None:
            zero = column.values == 0
            if column.missing is not None:
                zero &= ~column.missing
            absent = zero if absent is None else absent | zero
    return absent if absent is not None and absent.any() else None


class Reading(NamedTuple):
    """What reading found out, beside the cases."""

    pos_label: object
    codings: list[Coding]
    """One for each score."""
    notes: list[str]


def are_whole(found: Iterable[object]) -> bool:
    """Whether none of these labels is a fraction, as a score would be."""
    return all(one.is_integer() for one in found if isinstance(one, float))


def _label_rows(values: Array, name: str) -> tuple[dict[object, int], Ints]:
    """Each label's number of rows, and each row's position among the labels."""
    found, codes = containers.factorize(values, name)
    rows = dict(zip(found, np.bincount(codes).tolist(), strict=True))
    if values.dtype.kind == "f" and len(rows) > 10 and not are_whole(found):
        raise labels.too_many(name, rows, "Labels come first, then scores.")
    return rows, codes


def _rows_of_other_labels(label: Column, name: str, resolve: Resolver) -> tuple[Bools, list[str]]:
    """Those in neither class, and any note on them."""
    rows, codes = _label_rows(containers.present(label), name)
    left = labels.left_out(rows, resolve(rows)) if rows else {}
    is_other = np.array([value in left for value in rows], bool)[codes]
    others = containers.among_gaps(is_other, label.missing).values
    return others, [labels.note_on(left)] if left else []


def read_columns(
    label: Named,
    scores: list[Named],
    *,
    frequency: Named | None = None,
    weight: Named | None = None,
    cluster: Named | None = None,
    group: Named | None = None,
    if_missing: str | None,
    stated_levels: Sequence[Stated] | None,
    select: Resolver | None = None,
) -> tuple[CaseColumns, Reading]:
    """Validate the columns. Labels and groups stay as they were given.

    `if_missing` is the advice with which to refuse a missing value. None lets it pass. Without
    `stated_levels`, scores must be numbers. Rows that `select` puts in neither class are left out.
    """
    given = [one for one in (label, *scores, frequency, weight, cluster, group) if one is not None]
    containers.check_aligned(dict(given))
    label_column = containers.column(label.values, label.name)
    if stated_levels is None:
        read = [Scores(containers.numeric(values, name)) for name, values in scores]
    else:
        pairs = zip(scores, stated_levels, strict=True)
        read = [read_scores(values, name, stated) for (name, values), stated in pairs]
        levels.require_some_meant(stated_levels, [own.levels for own in read])
    columns = CaseColumns(
        label_column,
        tuple(own.column for own in read),
        None if frequency is None else _checked_mass(frequency, "frequency"),
        None if weight is None else _checked_mass(weight, "weight"),
        None if cluster is None else containers.column(cluster.values, cluster.name),
        None if group is None else containers.column(group.values, group.name),
    )
    by_name = [(one.name, column) for one, column in zip(given, columns.present(), strict=True)]
    n = len(columns.label.values)
    for name, column in by_name:
        if len(column.values) != n:
            raise InputError(
                f"The lengths differ: {label.name} has {n:,} and {name} {len(column.values):,}."
            )
    if not n:
        raise NoCasesError("There are no cases: the data is empty.")

    absent = _rows_without_mass(columns)
    reading = Reading(pos_label=None, codings=[], notes=[])
    if select is not None:
        others, notes = _rows_of_other_labels(columns.label, label.name, select)
        absent = others if absent is None else absent | others
        reading.notes.extend(notes)
    for name, (_, missing) in by_name:
        if if_missing is not None and missing is not None:
            counted = missing if absent is None else missing & ~absent
            containers.refuse_missing(counted, name, if_missing)
    for score, own in zip(scores, read, strict=True):
        coding, notes = ranked(own, score.name, None if absent is None else ~absent)
        reading.codings.append(coding)
        reading.notes.extend(notes)
    return columns if absent is None else columns.take(~absent), reading


def _as_two_numbers(values: Array) -> tuple[dict[object, int], Bools] | None:
    """The usual labels, found without a sort: their numbers of rows, and which hold the greater."""
    if values.dtype.kind not in "biuf":
        return None
    low, high = values.min(), values.max()
    is_high: Bools = values == high
    n_high = int(np.count_nonzero(is_high))
    if low == high:
        return {high.item(): n_high}, is_high
    n_low = len(values) - n_high
    nothing_between = values.dtype.kind != "f" and int(high) - int(low) == 1
    if nothing_between or np.count_nonzero(values == low) == n_low:
        return {low.item(): n_low, high.item(): n_high}, is_high
    return None


def positive_rows(values: Array, name: str, resolve: Resolver) -> tuple[Bools, object]:
    """Which rows are positive, and the positive label. No value may be missing."""
    if not len(values):
        raise NoCasesError(_NO_CASES)
    if usual := _as_two_numbers(values):
        rows, is_high = usual
        classes = resolve(rows)
        if not (classes.positive and classes.negative):
            return np.full(len(values), bool(classes.positive)), classes.pos_label
        high_is_positive = classes.positive == [list(rows)[-1]]
        return is_high if high_is_positive else ~is_high, classes.pos_label
    rows, codes = _label_rows(values, name)
    classes = resolve(rows)
    return np.array([value in classes.positive for value in rows])[codes], classes.pos_label


def read_unlabelled(
    scores: Values,
    *,
    score_levels: object,
    frequency: Values | None,
    sample_weight: Values | None,
    cluster: Values | None,
    if_missing: str | None,
) -> tuple[Cases, Reading]:
    """Cases that have no labels, all as negatives."""
    n = len(containers.column(scores, "y_score").values)
    columns, reading = read_columns(
        Named("y_score", np.zeros(n, bool)),
        [Named("y_score", scores)],
        frequency=named("frequency", frequency),
        weight=named("sample_weight", sample_weight),
        cluster=named("cluster", cluster),
        if_missing=if_missing,
        stated_levels=levels.for_each(score_levels, ["y_score"]),
    )
    cases = complete_cases(columns)
    if not len(cases.positive):
        raise NoCasesError(_NO_CASES)
    return cases, reading


def read_cases(
    y_true: Values,
    scores: Mapping[str, Values],
    *,
    pos_label: object = None,
    neg_label: object = None,
    score_levels: object = None,
    frequency: Values | None = None,
    sample_weight: Values | None = None,
    cluster: Values | None = None,
    if_missing: str | None = validation.DROP_ROWS,
    resolve: Resolver | None = None,
) -> tuple[Cases, Reading]:
    """The cases in a public function's arguments.

    `resolve` replaces our conventions on labels, and with it scores must be numbers.
    """
    stated_levels = None
    neg_labels = labels.listed(neg_label)
    if resolve is None:
        stated_levels = levels.for_each(score_levels, list(scores))
        resolve = partial(
            labels.resolve, pos_label=pos_label, neg_labels=neg_labels, where="y_true"
        )
    columns, reading = read_columns(
        Named("y_true", y_true),
        [Named(name, values) for name, values in scores.items()],
        frequency=named("frequency", frequency),
        weight=named("sample_weight", sample_weight),
        cluster=named("cluster", cluster),
        if_missing=if_missing,
        stated_levels=stated_levels,
        select=resolve if neg_labels else None,
    )
    cases = complete_cases(columns)  # Its `positive` still holds the labels as they were given.
    positive, pos_label = positive_rows(cases.positive, "y_true", resolve)
    return replace(cases, positive=positive), Reading(pos_label, reading.codings, reading.notes)

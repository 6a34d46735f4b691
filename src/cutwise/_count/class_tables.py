"""Counting a table that has a column of scores for each class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cutwise._base.messages import option
from cutwise._count.class_counts import ClassCounts, require_answerable
from cutwise._count.tables import all_rows, origin_of
from cutwise._read import class_columns, class_tables
from cutwise._read.cases import CaseColumns
from cutwise._read.class_cases import ClassCases, as_top
from cutwise._read.class_columns import TOP_CLASS, TOP_SCORE
from cutwise._read.coding import Coding
from cutwise._read.containers import present
from cutwise._read.source import Source, is_score
from cutwise._read.validation import NoCasesError


def _all_columns(source: Source) -> CaseColumns:
    class_tables.require_numbers(source)
    every = range(len(source.request.scores))
    return class_tables.with_labels(source, all_rows(source, every, option("class_scores")))


def has_each_class(source: Source) -> bool:
    """Whether each of many classes is to be counted against the rest."""
    return source.request.classes is not None and not source.request.abstain


def _counted(source: Source, columns: CaseColumns, lower_is_positive: bool) -> ClassCounts:
    classes, origin = source.request.classes, origin_of(source, 0)
    assert classes is not None
    origin = origin._replace(labelled=origin.labelled or classes.is_multilabel)
    return ClassCounts(ClassCases.of(columns), lower_is_positive, origin, source.notes)


def count_classes(source: Source, lower_is_positive: bool) -> ClassCounts:
    return _counted(source, _all_columns(source), lower_is_positive)


def count_classes_by_group(source: Source, lower_is_positive: bool) -> dict[str, ClassCounts]:
    """Of the groups that have a complete row."""
    found = {}
    split = _all_columns(source).by_group(len(source.groups))
    for group, columns in zip(source.groups, split, strict=True):
        with suppress(NoCasesError):
            found[group] = _counted(source, columns, lower_is_positive)
    return found


class TopSource:
    """A `Source` of one score, the top class's, in which a positive is a right answer."""

    pos_label: object = TOP_CLASS
    neg_labels: tuple[str, ...] = ()

    def __init__(self, source: Source, lower_is_positive: bool) -> None:
        classes = source.request.classes
        assert classes is not None
        require_answerable(classes)
        self.name, self.groups, self.codings = source.name, source.groups, [Coding()]
        self.request = replace(source.request, scores=[TOP_SCORE], levels=())
        self.names = {role: name for role, name in source.names.items() if not is_score(role)}
        self.names["s0"] = TOP_SCORE
        columns = _all_columns(source)
        self._columns = as_top(columns, classes, lower_is_positive)
        self.notes = list(source.notes)
        if "label" in self.names:
            sizes = np.bincount(present(columns.label), None, len(classes.classes))
            if absent := [classes.classes[at] for at in np.flatnonzero(sizes == 0)]:
                self.notes.append(class_columns.note_on_absent(absent))

    def fits_in_memory(self, bytes_per_row: int) -> bool:
        return True

    def columns(self, scores: Sequence[int]) -> CaseColumns:
        return self._columns


def as_counted(source: Source, lower_is_positive: bool) -> Source:
    """The source itself, unless only each case's top class is wanted."""
    return TopSource(source, lower_is_positive) if source.request.abstain else source

"""The report as a workbook: the paper's tables as numbers, the cut-offs, and the methods."""

import decimal
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import xlsxwriter

from cutwise._analyse.rates.threshold_table import threshold_table
from cutwise._base import text
from cutwise._base.arrays import EXACT_DIGITS
from cutwise._base.estimate import Estimate
from cutwise._base.fields import plain
from cutwise._base.messages import headed
from cutwise._base.progress import progress
from cutwise._count.cuts import thinned
from cutwise._count.sorted_counts import SortedCounts
from cutwise._evaluation.score import sample_of
from cutwise._report import methods
from cutwise._report.findings import Findings, Subject
from cutwise._report.journal import Kind
from cutwise._report.tables.order import every_table
from cutwise._report.tables.table import Cell, Column, PaperTable

MOST_CUTOFFS, MOST_IN_ALL = 3000, 100_000
"""Rows of the sheet of cut-offs: for one score in one group, and for all together."""
_STEPS = (0.02, 0.03, 0.05, 0.1, 0.3)  # To thin by, the finest first.
_FORMATS: dict[Kind, str] = {"percent": "0.0%", "number": "0.000", "ratio": "0.00", "p": "0.0000"}
_WIDEST = 40


class _Book:
    def __init__(self, content: io.BytesIO) -> None:
        self.book = xlsxwriter.Workbook(content, {"in_memory": True})
        self.formats = {k: self.book.add_format({"num_format": f}) for k, f in _FORMATS.items()}
        self.heading = self.book.add_format({"bold": True, "bottom": 1, "text_wrap": True})

    def _write(self, sheet: Any, row: int, column: int, cell: object, kind: Kind) -> None:
        """Text is always written as text, so that no name becomes a formula or a link."""
        if isinstance(cell, str):
            sheet.write_string(row, column, cell.encode(errors="replace").decode())
        elif not isinstance(cell, int | float) or math.isnan(cell):
            return
        elif math.isinf(cell) or (isinstance(cell, int) and abs(cell) >= 10**EXACT_DIGITS):
            sheet.write_string(row, column, str(cell))  # Excel has no such number.
        else:
            sheet.write_number(row, column, cell, self.formats.get(kind))

    def add_table(
        self, name: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]
    ) -> None:
        sheet = self.book.add_worksheet(name)
        for j, (heading, kind) in enumerate(columns):
            sheet.write_string(0, j, heading, self.heading)
            longest = max(len(str(row[j])) for row in rows) if kind == "text" else 0
            sheet.set_column(j, j, min(max(longest, len(heading), 10) + 2, _WIDEST))
        with progress("Writing") as report:
            for i, row in enumerate(rows, 1):
                for j, (cell, column) in enumerate(zip(row, columns, strict=True)):
                    self._write(sheet, i, j, cell, column.kind)
                report(i / len(rows))
        sheet.freeze_panes(1, 0)

    def add_text(self, name: str, lines: Iterable[str]) -> None:
        sheet = self.book.add_worksheet(name)
        sheet.set_column(0, 0, 120, self.book.add_format({"text_wrap": True, "valign": "top"}))
        for i, line in enumerate(lines):
            self._write(sheet, i, 0, line, "text")


def _with_limits(table: PaperTable) -> tuple[list[Column], list[list[Cell]]]:
    """Each estimate as three columns."""
    columns: list[Column] = []
    rows: list[list[Cell]] = [[] for _ in table.rows]
    for j, column in enumerate(table.columns):
        cells = [row[j] for row in table.rows]
        has_limits = any(isinstance(cell, Estimate) for cell in cells)
        limits = (" Q1", " Q3") if column.kind == "quartiles" else (" low", " high")
        suffixes = ("", *limits) if has_limits else ("",)
        columns += [column._replace(heading=column.heading + suffix) for suffix in suffixes]
        for row, cell in zip(rows, cells, strict=True):
            if isinstance(cell, Estimate):
                row += [cell.value, cell.low, cell.high]
            else:
                row += [cell, None, None][: len(suffixes)]
    return columns, rows


def _as_excel_keeps(score: float, lower_is_positive: bool) -> float:
    """The nearest number of 15 digits that calls this score positive."""
    if isinstance(score, int) or math.isinf(score):
        return score
    rounding = decimal.ROUND_CEILING if lower_is_positive else decimal.ROUND_FLOOR
    return float(decimal.Context(EXACT_DIGITS, rounding).create_decimal(repr(score)))


def _conditions(sample: SortedCounts, thresholds: list[float]) -> Iterator[tuple[str, Cell]]:
    """For each row a sign and a threshold which, as Excel keeps them, give that row's counts."""
    lower = sample.scale.lower_is_positive
    sign = "<=" if lower else ">="
    for exact, following in zip_longest(thresholds, thresholds[1:]):
        kept = _as_excel_keeps(exact, lower)
        if (limit := sample.origin.coding.is_just_beyond(exact)) is not None:
            yield sign[0], limit
        elif following is None or (kept < following if lower else kept > following):
            yield sign, kept
        else:  # It would call the next score too.
            yield sign, repr(exact)


def _selection(subject: Subject, most: int) -> list[float] | None:
    """None if every cut-off fits."""
    sample = sample_of(subject.figures)
    if sample.count_distinct_scores() <= most:
        return None
    for step in _STEPS:
        keys = thinned(sample, step).keys
        if len(keys) <= most:
            break
    scores = filter(math.isfinite, sample.scale.scores(keys).tolist())
    return [_as_excel_keeps(score, sample.scale.lower_is_positive) for score in scores]


def _kind_of(name: str) -> Kind:
    if name in ("score", "group", "direction", "level"):
        return "text"
    if name in ("threshold", "tp", "fp", "fn", "tn"):
        return "exact"
    return "number" if name.startswith(("lr_", "lift")) else "percent"


def _cutoff_sheet(findings: Findings) -> tuple[PaperTable, bool]:
    rows: list[list[Cell]] = []
    names, is_selection = ["score", "group", "direction", "threshold", "level"], False
    found = findings.evaluation
    subjects = [subject for subject in findings.subjects() if subject.has_both_classes]
    for subject in subjects:
        assert subject.figures.counts is not None
        some = _selection(subject, min(MOST_CUTOFFS, MOST_IN_ALL // len(subjects)))
        is_selection |= some is not None
        columns = threshold_table(
            subject.figures.counts, some, prevalence=found.prevalence, confidence=found.confidence
        ).to_table()
        n = len(columns["threshold"])
        own: dict[str, Any] = {"score": [subject.score] * n, "group": [subject.group] * n}
        own |= {"level": [None] * n} | {name: plain(one) for name, one in columns.items()}
        conditions = _conditions(sample_of(subject.figures), own["threshold"])
        own["direction"], own["threshold"] = zip(*conditions, strict=True)
        names += [name for name in own if name not in names]
        rows += map(list, zip(*(own[name] for name in names), strict=True))
    table = PaperTable("Cut-offs", "", [Column(name, _kind_of(name)) for name in names], rows)
    return table.without_empty_columns(), is_selection


def _lines(findings: Findings, tables: Sequence[PaperTable], notes: Sequence[str]) -> Iterator[str]:
    yield findings.title
    for card in findings.cards:
        yield " ".join([f"{card.headline}.", *card.promises, *card.sentences])
    yield from (headed(findings.worded(note)) for note in notes)
    yield ""
    level = text.stated(findings.evaluation.confidence)
    yield f"Columns that end in low and high are the limits of {level} intervals."
    yield from (f"{table.name}: {table.caption} {table.footnote}" for table in tables)
    yield "Cut-offs: each interval is for a threshold that was set before the data was seen."
    yield ""
    written = methods.of(findings, "workbook")
    yield from written.paragraphs
    yield from (f"{number}. {one}" for number, one in enumerate(written.references, 1))
    yield f"Made from {findings.source} with: {findings.made_by}"


def render(findings: Findings) -> bytes:
    content, tables, notes = io.BytesIO(), every_table(findings), findings.every_note()
    book = _Book(content)
    for table in tables:
        book.add_table(table.name, *_with_limits(table))
    cutoffs, is_selection = _cutoff_sheet(findings)
    book.add_table(cutoffs.name, cutoffs.columns, cutoffs.rows)
    if is_selection:
        notes.append(
            "The scores have too many values to list, so the sheet of cut-offs has a selection, "
            "densest where an error is rare. Each row is exact. In Python, threshold_table gives "
            "them all."
        )
    book.add_text("Methods", _lines(findings, tables, notes))
    book.book.close()
    return content.getvalue()

"""A saved rule's decision, or a calibrator's probability, for each row of a file."""

from collections import Counter
from pathlib import Path

import numpy as np

from cutwise._base import text
from cutwise._base.arrays import Array, Floats
from cutwise._base.errors import InputError, warn
from cutwise._base.messages import Message, with_context
from cutwise._base.progress import progress
from cutwise._count import group_names
from cutwise._decide.decision_rule import EVERYONE
from cutwise._decide.loading import Applicable
from cutwise._present.workflows.writing import write_copy
from cutwise._read import containers, detection_limits
from cutwise._read.coding import require_same_levels
from cutwise._read.containers import Column
from cutwise._read.files.dataset import Dataset
from cutwise._read.scores import at_both_ends

_BLANK, _UNDECIDED = -2.0, -1.0
_BYTES_PER_ROW, _MOST_ROWS = 100, 2**22
_LEAVE_EMPTY = Message("drop_rows", " With {option.drop_missing}, such rows get an empty decision.")


def _known_groups(rule: Applicable, data: Dataset) -> dict[object, object]:
    """The rule's own name for each of the file's groups that it has."""
    group_names.require_apart_in_a_file(rule._groups())
    known = group_names.matched(data.groups, rule._groups())
    if unseen := [group for group in data.groups if group not in known]:
        fault = Message(
            "unseen_group",
            "{name}, column {column:quoted}, {row}: there is {no_rule}.",
            name=data.name,
            column=data.names["by"],
            row=data.first_row_of(unseen[0]),
            no_rule=group_names.no_rule(unseen, rule._groups()),
        )
        _refuse_or_warn(data, fault)
    return known


def _refuse_or_warn(data: Dataset, fault: str) -> None:
    if not data.request.drop_missing:
        raise InputError(with_context(fault, after=_LEAVE_EMPTY))
    warn(fault)


def _outcomes(rule: Applicable, data: Dataset, span: range, known: dict[object, object]) -> Floats:
    """One for each of the table's rows in the span."""
    columns, blank = data.columns([0], span), data.blanks(span)
    incomplete = columns.incomplete()
    decidable = np.ones(len(columns.label.values), bool) if incomplete is None else ~incomplete
    rows: dict[object, Array | slice] = {EVERYONE: slice(None)}
    if columns.group is not None:
        codes = columns.group.values
        decidable &= np.isin(codes, [i for i, group in enumerate(data.groups) if group in known])
        by_code = containers.rows_by_code(Column(codes[decidable], None), len(data.groups))
        named = zip(data.groups, by_code, strict=True)
        rows = {known[group]: own for group, own in named if group in known}
    outcomes = np.where(blank, _BLANK, _UNDECIDED)
    decided = np.flatnonzero(~blank)[decidable]
    origin, _ = rule._inputs
    nearest = data.nearest(span)
    outcomes[decided], is_open = at_both_ends(
        columns.scores[0].values[decidable],
        None if nearest is None else nearest[decidable],
        origin.coding,
        lambda scores: rule._outcomes(scores, rows),
    )
    if is_open is not None and is_open.any():
        where, cell = data.score_cell(span.start + int(decided[is_open][0]))
        _refuse_or_warn(data, f"{where}: {detection_limits.undecidable(cell)}")
        outcomes[decided[is_open]] = _UNDECIDED
    return outcomes


def _decide(rule: Applicable, data: Dataset) -> Counter[str]:
    """Fill the table `outcomes`, a batch at a time."""
    known = _known_groups(rule, data)
    data.workspace.rows("CREATE TABLE outcomes (outcome DOUBLE)")
    size = min(data.rows_at_once(_BYTES_PER_ROW), _MOST_ROWS)
    totals = Counter[str]()
    with progress("Deciding") as report:
        for start in range(0, data.n_rows, size):
            outcomes = _outcomes(rule, data, range(start, start + size), known)
            data.workspace.append("outcomes", {"outcome": outcomes})
            totals["rows"] += int(np.count_nonzero(outcomes != _BLANK))
            totals["empty"] += int(np.count_nonzero(outcomes == _UNDECIDED))
            for position, call in enumerate(rule._calls):
                totals[call] += int(np.count_nonzero(outcomes == position))
            report(start / data.n_rows)
    return totals


def apply(rule: Applicable, data: Dataset, column: str, output: Path) -> dict[str, int]:
    """Write the output, and count its rows: all, those left empty, and those with each decision."""
    if not column.strip() or data.table.has(column):
        raise InputError(
            f"{data.name} already has a column {text.quoted(column)}. Name the new one with "
            "--column."
        )
    origin, _ = rule._inputs
    require_same_levels(origin.coding, data.codings[0], "The saved file")
    totals = _decide(rule, data)
    added = f"nullif(outcome, {_UNDECIDED})"
    if rule._calls:
        cases = " ".join(f"WHEN {i} THEN '{call}'" for i, call in enumerate(rule._calls))
        added = f"CASE outcome {cases} END"
    source = f"({data.table.rows.sql}) POSITIONAL JOIN outcomes WHERE outcome != {_BLANK}"
    write_copy(data, source, added, column, output)
    return dict(totals)

"""A file's rows, unchanged and in order, with a decision or a probability added."""

import csv
import gzip
import io
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np

from cutwise._analyse.calibrators import Calibrator
from cutwise._base import files, text
from cutwise._base.arrays import Array, Floats
from cutwise._base.errors import InputError, warn
from cutwise._base.progress import progress
from cutwise._count.files import rows_at_once
from cutwise._decide import group_names
from cutwise._decide.rules import GroupRules, Rule, Zone
from cutwise._read.files.dataset import Dataset
from cutwise._read.files.table import fold
from cutwise._read.files.workspace import first_line, identifier, literal

Saved = Rule | GroupRules | Zone | Calibrator

_CALLS = ("negative", "review", "positive")
_BLANK, _UNDECIDED = -2.0, -1.0
_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def check_output(output: Path) -> None:
    if not output.name.lower().endswith(_SUFFIXES):
        raise InputError(
            f"The output's name must end in one of {', '.join(_SUFFIXES)}, but is {output}."
        )


def _predicted(saved: Saved, scores: Array) -> Array:
    """A probability, or a position in `_CALLS`."""
    if isinstance(saved, Zone):
        return saved.rule_out.predict(scores).astype(np.int8) + saved.rule_in.predict(scores)
    assert not isinstance(saved, GroupRules)
    return saved.predict(scores) * (2 if isinstance(saved, Rule) else 1)


def _outcomes(saved: Saved, data: Dataset, where: str) -> Floats:
    columns, blank = data.fetch([0], where), data.blanks(where)
    columns["position"] = np.flatnonzero(~blank)
    parts: list[tuple[Saved, dict[str, Array]]] = [(saved, columns)]
    if isinstance(saved, GroupRules):
        known = group_names.matched(data.groups, saved)
        parts = [(saved[known[g]], own) for g, own in data.split(columns).items() if g in known]
    outcomes = np.where(blank, _BLANK, _UNDECIDED)
    for rule, own in parts:
        scored = ~np.ma.getmaskarray(own["s0"])
        outcomes[own["position"][scored]] = _predicted(rule, np.asarray(own["s0"])[scored])
    return outcomes


def _decide(saved: Saved, data: Dataset) -> Counter[str]:
    """Fill the table `outcomes`, a batch at a time."""
    data.workspace.rows("CREATE TABLE outcomes (outcome DOUBLE)")
    size, totals = min(rows_at_once(data, 100), 2**22), Counter[str]()
    with progress("Deciding") as report:
        for start in range(0, data.n_rows, size):
            outcomes = _outcomes(saved, data, f"rowid >= {start} AND rowid < {start + size}")
            data.workspace.append("outcomes", outcomes)
            totals["rows"] += int(np.count_nonzero(outcomes != _BLANK))
            totals["empty"] += int(np.count_nonzero(outcomes == _UNDECIDED))
            if not isinstance(saved, Calibrator):
                totals.update(
                    {call: int(np.count_nonzero(outcomes == i)) for i, call in enumerate(_CALLS)}
                )
            report(start / data.n_rows)
    return totals


def _warn_of_formulas(data: Dataset) -> None:
    """CSV has no way to mark a cell as text, and changing the cell is not ours to do."""
    table = data.table
    texts = [
        f"regexp_matches(c{i}, '^[=@]|^[+-].*[(!|]')"
        for i, kind in enumerate(table.types)
        if kind == "VARCHAR"
    ]
    if (
        table.separator is None
        and texts
        and data.workspace.rows(f"SELECT 1 FROM ({table.sql}) WHERE {' OR '.join(texts)} LIMIT 1")
    ):
        warn(
            "Some cells start like formulas, which a spreadsheet may run. Import the CSV file as "
            "text, or write Parquet."
        )


def _write_text(
    data: Dataset, source: str, added: str, names: list[str], output: Path, draft: Path
) -> None:
    name = output.name.lower()
    separator = "\t" if ".tsv" in name else ";" if data.table.separator == ";" else ","
    if data.decimal == "," and separator != ",":
        added = f"replace(({added})::VARCHAR, '.', ',')"
    cells = ", ".join(
        f"nullif(c{i}, '')" if kind == "VARCHAR" else f"c{i}"
        for i, kind in enumerate(data.table.types)
    )
    body = data.workspace.new_file()
    options = f"FORMAT csv, HEADER false, DELIMITER {literal(separator)}"
    data.workspace.rows(
        f"COPY (SELECT {cells}, {added} FROM {source}) TO {literal(str(body))} ({options})",
        "Writing",
    )
    header = io.StringIO()  # DuckDB would rename columns that share a name or have none.
    header.write("\ufeff" * data.table.has_bom)
    csv.writer(header, delimiter=separator).writerow(names)
    with (
        gzip.open(draft, "wb", 4) if name.endswith(".gz") else draft.open("wb") as file,
        body.open("rb") as rows,
    ):
        file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        shutil.copyfileobj(rows, file, 2**20)
    _warn_of_formulas(data)


def _write_parquet(data: Dataset, source: str, added: str, names: list[str], draft: Path) -> None:
    names = [name or f"column{i + 1}" for i, name in enumerate(names)]
    if twice := [name for name, n in Counter(name.lower() for name in names).items() if n > 1]:
        raise InputError(
            f"Several columns are called {text.quoted(twice[0])}, which Parquet output cannot "
            "keep. Write CSV."
        )
    values = [*(f"c{i}" for i in range(len(names) - 1)), added]
    cells = ", ".join(
        f"{value} AS {identifier(name)}" for value, name in zip(values, names, strict=True)
    )
    options = "FORMAT parquet, USE_TMP_FILE false"
    data.workspace.rows(
        f"COPY (SELECT {cells} FROM {source}) TO {literal(str(draft))} ({options})", "Writing"
    )


def _check_groups(rules: GroupRules, data: Dataset) -> None:
    known = group_names.matched(data.groups, rules)
    if unseen := [group for group in data.groups if group not in known]:
        fault = (
            f"{data.table.name}, column {text.quoted(data.names['by'])}, "
            f"{data.first_row_of(unseen[0])}: there is {group_names.no_rule(unseen, rules)}."
        )
        if not data.request.drop_missing:
            raise InputError(f'{fault} With missing="drop", such rows get an empty decision.')
        warn(fault)


def apply(saved: Saved, data: Dataset, column: str, output: Path) -> dict[str, int]:
    """Write the output, and count its rows: all, those left empty, and those with each decision."""
    if not column.strip() or fold(column) in map(fold, data.table.columns):
        raise InputError(
            f"{data.table.name} already has a column {text.quoted(column)}. Name the new one with "
            "--column."
        )
    if isinstance(saved, GroupRules):
        _check_groups(saved, data)
    totals = _decide(saved, data)
    source = f"({data.table.sql}) POSITIONAL JOIN outcomes WHERE outcome != {_BLANK}"
    added = (
        "CASE outcome "
        + " ".join(f"WHEN {i} THEN '{call}'" for i, call in enumerate(_CALLS))
        + " END"
    )
    if isinstance(saved, Calibrator):
        added = f"nullif(outcome, {_UNDECIDED})"
    names = [*data.table.columns, column]
    try:
        with files.replacing(output) as draft:
            if output.suffix.lower() == ".parquet":
                _write_parquet(data, source, added, names, draft)
            else:
                _write_text(data, source, added, names, output, draft)
            data.require_unchanged()
    except duckdb.IOException as error:
        data.require_unchanged()
        raise InputError(f"Cannot write {output}: {first_line(error)}") from None
    except duckdb.Error as error:  # A fault in a column that the rule did not need.
        data.require_unchanged()
        if data.table.mend is not None:
            data.table.mend()
        raise InputError(f"Cannot copy {data.table.name}: {first_line(error)}") from None
    return dict(totals)

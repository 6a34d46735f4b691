"""A copy of a file's rows, unchanged and in order, with more columns."""

import csv
import gzip
import io
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from cutwise._base import files, text
from cutwise._base.errors import InputError, warn
from cutwise._base.messages import Message
from cutwise._read.files.dataset import Dataset
from cutwise._read.files.sql import identifier, literal
from cutwise._read.files.table import Field, Table, cells
from cutwise._read.files.workspace import first_line

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_FORMULA = "^[=@]|^[+-].*[(!|]"
_FORMULAS = Message(
    "formula_cells",
    "Some cells start like formulas, which a spreadsheet may run. Import the CSV file as text, or "
    "write Parquet.",
)
_ESCAPED = Message(
    "formula_cells",
    "Some cells of text start like formulas. An apostrophe is put before each, so that Excel does "
    "not run it.",
)


class Added(NamedTuple):
    name: str
    sql: str
    """Its value, as an expression on the rows."""
    words: Sequence[str]
    """The text that it may hold. None at all for a number."""


def check_name(output: Path) -> None:
    if not output.name.lower().endswith(_SUFFIXES):
        raise InputError(
            f"The output's name must end in one of {', '.join(_SUFFIXES)}, but is {output}."
        )


def _copied(table: Table) -> dict[int, Field]:
    return {i: field for i, field in enumerate(table.fields) if field.is_copied}


def _with_formulas(table: Table) -> set[int]:
    """The columns with text that a spreadsheet would take for a formula."""
    texts = [i for i, field in _copied(table).items() if field.kind == "VARCHAR"]
    if table.style.origin == "csv" or not texts:  # A CSV file had those cells already.
        return set()
    # One expression over a list of the cells stays quick for thousands of columns.
    found = f"[i FOR cell, i IN [{cells(texts)}] IF regexp_matches(cell, {literal(_FORMULA)})]"
    return {texts[number - 1] for (number,) in table.read(f"SELECT DISTINCT unnest({found})")}


def _write_text(
    data: Dataset, source: str, added: Sequence[Added], names: list[str], output: Path, draft: Path
) -> None:
    table, name = data.table, output.name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else table.style.separator
    values = {i: f"c{i}" for i in _copied(table)}
    with_formulas = _with_formulas(table)
    for i, (_, sql, words) in enumerate(added, len(table.fields)):
        has_comma = not words and data.decimal == "," and separator != ","
        values[i] = f"replace(({sql})::VARCHAR, '.', ',')" if has_comma else sql
        if any(re.match(_FORMULA, word) for word in words):
            with_formulas.add(i)
    # CSV has no way to mark a cell as text. Only a workbook's copy is bound for Excel, and altered.
    if table.style.origin == "workbook":
        for i in with_formulas:
            values[i] = f"regexp_replace({values[i]}, {literal(_FORMULA)}, '''\\0')"
        escaped = [re.sub(_FORMULA, r"'\g<0>", own) for own in names]
        if with_formulas or escaped != names:
            warn(_ESCAPED)
        names = escaped
    elif with_formulas:
        warn(_FORMULAS)
    body = data.workspace.new_file()
    options = f"FORMAT csv, HEADER false, DELIMITER {literal(separator)}"
    data.workspace.rows(
        f"COPY (SELECT {', '.join(values.values())} FROM {source}) "
        f"TO {literal(str(body))} ({options})",
        "Writing",
    )
    header = io.StringIO()  # DuckDB would rename columns that share a name or have none.
    if table.style.has_bom:
        header.write("\ufeff")
    csv.writer(header, delimiter=separator).writerow(names)
    with (
        gzip.open(draft, "wb", 4) if name.endswith(".gz") else draft.open("wb") as file,
        body.open("rb") as rows,
    ):
        file.write(header.getvalue().removesuffix("\r\n").encode(errors="replace") + b"\n")
        shutil.copyfileobj(rows, file, 2**20)


def _write_parquet(
    data: Dataset, source: str, added: Sequence[Added], names: list[str], draft: Path
) -> None:
    names = [name or f"column{i + 1}" for i, name in enumerate(names)]
    if twice := [name for name, n in Counter(name.lower() for name in names).items() if n > 1]:
        raise InputError(
            f"Several columns are called {text.quoted(twice[0])}, which Parquet output cannot "
            "keep. Write CSV."
        )
    values = [*(f"c{i}" for i in _copied(data.table)), *(one.sql for one in added)]
    cells = ", ".join(
        f"{value} AS {identifier(name)}" for value, name in zip(values, names, strict=True)
    )
    options = "FORMAT parquet, USE_TMP_FILE false"
    data.workspace.rows(
        f"COPY (SELECT {cells} FROM {source}) TO {literal(str(draft))} ({options})", "Writing"
    )


def write_copy(data: Dataset, source: str, added: Sequence[Added], output: Path) -> None:
    """`source` is the table's rows in SQL."""
    names = [field.name for field in _copied(data.table).values()] + [one.name for one in added]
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

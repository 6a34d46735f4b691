"""The wanted columns, parsed once into the DuckDB table `cases`.

Clean numbers take one pass. Anything else is kept as text and looked at with care, at a cost that
only such files pay.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import duckdb

from cutwise._base import text
from cutwise._base.arrays import EXACT_INTEGERS
from cutwise._read.files import numbers
from cutwise._read.files.opening import unreadable
from cutwise._read.files.table import Table
from cutwise._read.files.workspace import Workspace


class Staged(NamedTuple):
    """`cases` has a row for each of the table's, in order: `blank`, and the columns asked for."""

    table: Table
    notes: list[str]
    decimal: str = "."


def scan(
    workspace: Workspace, table: Table, query: Callable[[Table], str]
) -> tuple[Table, list[tuple[Any, ...]]]:
    """The table, mended if DuckDB refuses it, and the rows of a query that reads it."""
    try:
        return table, workspace.rows(query(table), f"Reading {table.name}")
    except duckdb.Error as error:
        if table.mend is None:
            raise unreadable(table.name, error) from None
        return scan(workspace, table.mend(), query)


def _is_clean(workspace: Workspace, table: Table, parsed: list[str], texts: dict[str, int]) -> bool:
    doubts = [f"bool_or({name} IS NULL)" for name in texts if table.has_blank_rows]
    for name in parsed:
        doubts.append(
            f"bool_or({name} IS NULL OR isnan({name}) OR isfinite({name}) AND abs({name}) >= "
            f"{EXACT_INTEGERS})"
        )
        if table.dot_groups != "no":  # Every dot has three digits after it, and none a 0 before.
            doubts.append(f"max({name}_dots) = 1 AND NOT bool_or({name} != 0 AND abs({name}) < 1)")
    return not doubts or not any(workspace.rows(f"SELECT {', '.join(doubts)} FROM cases")[0])


def stage(
    workspace: Workspace,
    table: Table,
    numeric: dict[str, int],
    texts: dict[str, int],
    decimal: str | None,
) -> Staged:
    """`numeric` and `texts` map each new column's name to its position in the table."""
    parsed = [name for name, i in numeric.items() if numbers.is_text(table.types[i])]
    kept = [f"c{i} AS {name}" for name, i in texts.items()]
    casts = {name: numbers.cast(f"c{i}", table.types[i]) for name, i in numeric.items()}
    values = {name: f"CASE WHEN NOT isnan({name}) THEN {name} END" for name in numeric}

    if decimal != "," or not parsed:
        fast = [
            f"{numbers.plain(f'c{numeric[n]}', n) if n in parsed else values[n]} AS {n}"
            for n in numeric
        ]
        if table.dot_groups != "no":
            dots = (
                "CASE WHEN c{0} LIKE '%.___' THEN 1 WHEN contains(c{0}, '.') THEN 2 END::TINYINT "
                "AS {1}_dots"
            )
            fast += [dots.format(numeric[name], name) for name in parsed]
        inner = ", ".join(f"{value} AS {name}" for name, value in casts.items())
        create = (
            f"CREATE OR REPLACE TABLE cases AS SELECT {', '.join(['false AS blank', *kept, *fast])}"
        )
        table, _ = scan(
            workspace, table, lambda t: f"{create} FROM (SELECT *, {inner} FROM ({t.sql}))"
        )
        if _is_clean(workspace, table, parsed, texts):
            return Staged(table, [])

    blank = "false"
    if table.has_blank_rows:
        blank = numbers.trimmed(f"concat({table.cells})") + " = ''"
    cells = [f"c{i}" for i in sorted({*numeric.values(), *texts.values()})]
    tidied = [
        f"{numbers.tidy(f'c{i}')} AS t{i}" for i in sorted({numeric[name] for name in parsed})
    ]
    create = (
        f"CREATE OR REPLACE TABLE raw AS SELECT {', '.join([f'{blank} AS blank', *cells, *tidied])}"
    )
    workspace.rows("DROP TABLE IF EXISTS cases")
    table, _ = scan(workspace, table, lambda t: f"{create} FROM ({t.sql})")
    notes = []
    mark = "."
    for name in parsed:
        casts[name], mark, percent = numbers.careful(workspace, table, numeric[name], decimal)
        if percent:
            notes.append(
                f"The percentages in {text.quoted(table.columns[numeric[name]])} are read as "
                "fractions: 50% is 0.5."
            )
    inner = ", ".join(f"{value} AS {name}" for name, value in casts.items())
    outer = ", ".join(["blank", *kept, *(f"{value} AS {name}" for name, value in values.items())])
    workspace.rows(
        f"CREATE TABLE cases AS SELECT {outer} FROM (SELECT *, {inner} FROM raw); DROP TABLE raw"
    )
    return Staged(table, notes, mark)

"""Parquet: one file or many parts, with `key=value` folders as extra columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cutwise._base import text
from cutwise._base.errors import InputError
from cutwise._read.files.table import Table
from cutwise._read.files.workspace import Workspace, identifier, literal, path_literal

_FILE = "cutwise part file"


def _schemas(paths: str, workspace: Workspace) -> set[tuple[tuple[str, str], ...]]:
    """The parts' top-level names and types, as written: DuckDB renames `score` beside `Score`."""
    nodes = workspace.rows(
        f"SELECT file_name, name, type, num_children FROM parquet_schema({paths})"
    )
    columns: dict[str, list[tuple[str, str]]] = defaultdict(list)
    nested, current = 0, None
    for file, name, kind, children in nodes:
        if file != current:  # The root.
            current = file
        elif nested:
            nested += (children or 0) - 1
        else:
            columns[file].append((name, kind))
            nested = children or 0
    return {tuple(own) for own in columns.values()}


def _true_names(
    name: str, shown: list[str], types: list[str], schemas: set[tuple[tuple[str, str], ...]]
) -> list[str]:
    if len(schemas) == 1:
        return [column for column, _ in next(iter(schemas))]
    if any(len({column.lower() for column, _ in schema}) < len(schema) for schema in schemas):
        raise InputError(
            f"{name}: the parts differ, and have columns whose names differ only in case. Rename "
            "one."
        )
    for column, kind in zip(shown, types, strict=True):
        kinds = {k for schema in schemas for c, k in schema if c.lower() == column.lower()}
        if kind == "FLOAT" and kinds != {"FLOAT"}:
            raise InputError(
                f"{name}: column {text.quoted(column)} is float32 in some parts only, which would "
                "round the others. Save it with one type."
            )
    return shown


def open_parquet(
    parts: Sequence[Path], name: str, workspace: Workspace, *, every_column: bool
) -> Table:
    paths = f"[{', '.join(map(path_literal, parts))}]"
    if every_column:
        wide = f"SELECT name FROM parquet_schema({paths}) WHERE precision > 38 LIMIT 1"
        for (column,) in workspace.rows(wide):
            raise InputError(
                f"{name}: column {text.quoted(column)} has decimals of over 38 digits, which would "
                "be rounded in the copy. Save it as text."
            )
    # A file's statistics ignore NaN, and by default DuckDB concludes from them that there is none.
    settings = "union_by_name = true, hive_partitioning = false, can_have_nan = true"
    source = f"read_parquet({paths}, {settings}"
    described = workspace.rows(f"DESCRIBE SELECT * FROM {source})")
    shown, types = [row[0] for row in described], [row[1] for row in described]
    columns = list(_true_names(name, shown, types, _schemas(paths, workspace)))
    cells = list(map(identifier, shown))

    keys = [
        [d.partition("=")[0] for d in part.absolute().parent.parts if "=" in d] for part in parts
    ]
    for key in dict.fromkeys(keys[0]):
        if all(key in own for own in keys) and key.lower() not in map(str.lower, columns):
            pattern = literal(rf".*[/\\]{re.escape(key)}=([^/\\]*)[/\\]")
            value = f"url_decode(regexp_extract({identifier(_FILE)}, {pattern}, 1))"
            cells.append(f"nullif({value}, '__HIVE_DEFAULT_PARTITION__')")
            columns.append(key)
            types.append("VARCHAR")
    source += f", filename = {literal(_FILE)})" if len(cells) > len(shown) else ")"
    select = ", ".join(f"{cell} AS c{i}" for i, cell in enumerate(cells))

    def row(position: int) -> str:
        if len(parts) > 1:
            for part in parts:
                ((size,),) = workspace.rows(
                    f"SELECT num_rows FROM parquet_file_metadata({path_literal(part)})"
                )
                if position < size:
                    return f"row {position + 1} of {part}"
                position -= size
        return f"row {position + 1}"

    return Table(name, columns, types, f"SELECT {select} FROM {source}", row, has_blank_rows=False)

"""`cutwise export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cutwise as cw
from cutwise._base.errors import InputError
from cutwise._present.cli import output
from cutwise._present.cli.options import Json, SavedFile


def export(
    saved: SavedFile,
    *,
    dialect: Annotated[
        str, Option(metavar="NAME", help="postgres, duckdb, sqlite, spark, bigquery and more.")
    ],
    score: Annotated[
        str | None, Option(metavar="COLUMN", help="The default is the one that it was made on.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Likewise, for the groups.")] = None,
    target: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="Write it to a file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a saved rule or calibrator as one SQL expression, which gives what apply writes."""
    from cutwise._base import files
    from cutwise._decide.loading import load_applicable
    from cutwise._present.workflows import opening

    rule = load_applicable(saved)
    if by and not rule._by_group:
        raise InputError(f"{saved} has no groups, so export cannot use --by.")
    origin, _ = rule._inputs
    score, by = score or origin.score, by or (origin.by if rule._by_group else None)
    if not score or (rule._by_group and not by):
        needed = "group column with --by" if score else "score column with --score"
        raise InputError(f"{saved} does not name its columns. Name the {needed}.")
    if target is not None:
        opening.protect(target, saved)

    sql = cw.to_sql(rule, score, dialect=dialect, group=by)
    if target is not None:
        files.write_bytes(target, f"{sql}\n".encode())
        output.tell(f"Saved to {target}.")
    if as_json:
        output.write([], {"sql": sql, "dialect": dialect, "score": score, "by": by}, as_json=True)
    elif target is None:
        output.verbatim(sql)

"""Scores that differ in a file, but would tie as doubles."""

from collections.abc import Mapping
from decimal import Context, Decimal
from itertools import compress

import numpy as np

from cutwise._base.arrays import EXACT_DIGITS
from cutwise._base.errors import InputError
from cutwise._read.files.table import Table
from cutwise._read.files.workspace import Workspace

_BYTES_TO_SORT = 24
_WORTH_A_SORT = 50_000  # Fewer rows are grouped sooner than they are fetched.
_MOST_TIES = 100_000  # Of those whose cells are spelled in several ways.


def _false_tie(table: Table, index: int, a: str, b: str) -> InputError:
    return InputError(
        f"{table.where(index)} holds {a} and {b}, which differ beyond a double's 16 digits and "
        "would tie. Whole numbers stay exact only in a column of nothing but 64-bit integers. "
        "Subtract what they share, or round them."
    )


def digits_of(cell: str) -> str:
    """Numbers of up to 15 digits never tie falsely, and any longer one has a point too."""
    return f"CASE WHEN strlen({cell}) > {EXACT_DIGITS + 1} THEN hash({cell}) ELSE 0::UBIGINT END"


def _is_a_printed_double(number: Decimal) -> bool:
    """Such as 0.10000000000000001, which is the double 0.1 to 17 digits."""
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0") or "0"
    return Context(len(digits)).create_decimal_from_float(float(number)) == number


def _is_repeated(workspace: Workspace, role: str, n_rows: int) -> str:
    """A condition that spares grouping the scores which occur once. A sort finds them quickly."""
    if not _WORTH_A_SORT <= n_rows <= workspace.array_bytes // _BYTES_TO_SORT:
        return "true"
    (scores,) = workspace.arrays(f"SELECT {role}::DOUBLE FROM cases WHERE {role} NOTNULL").values()
    scores.sort()
    repeated = workspace.new_name()
    workspace.rows(f"CREATE TABLE {repeated} (score DOUBLE)")
    workspace.append(repeated, {"score": np.unique(scores[1:][scores[1:] == scores[:-1]])})
    return f"{role}::DOUBLE IN (FROM {repeated})"


def refuse_tied_decimals(table: Table, at: Mapping[str, int]) -> None:
    """For these columns of `cases`. The file is read again only if a tie has several spellings."""
    if not at:
        return
    rows = table.workspace.rows
    longest = ", ".join(f"max({role}_digits) > 0" for role in at)
    ((n_rows, *are_long),) = rows(f"SELECT count(*), {longest} FROM cases")
    for role in compress(at, are_long):
        tied = (
            f"SELECT {role} FROM cases WHERE {role}_odd IS NULL "
            f"AND {_is_repeated(table.workspace, role, n_rows)} GROUP BY 1 "
            f"HAVING min({role}_digits) != max({role}_digits) LIMIT {_MOST_TIES}"
        )
        if not rows(f"SELECT 1 FROM ({tied}) LIMIT 1"):
            continue
        cell = f"trim(replace(c{at[role]}, ',', '.'))"
        value = f"try_cast({cell} AS DOUBLE)"
        for (cells,) in table.read(
            f"SELECT list(DISTINCT {cell})", f"WHERE {value} IN ({tied}) GROUP BY {value}"
        ):
            numbers = {Decimal(one): one for one in sorted(cells)}
            if len(numbers) > 1 and not all(map(_is_a_printed_double, numbers)):
                raise _false_tie(table, at[role], numbers[min(numbers)], numbers[max(numbers)])


def refuse_false_ties(table: Table, index: int, cells: str) -> None:
    """`cells` is a query for the column's values as text, with all their digits, as `cell`."""
    # One spelling for each value: no sign, and no zeros at either end.
    digits = r"regexp_replace(ltrim(cell, '+-0'), '(\.\d*[1-9])0+$|\.0*$', '\1')"
    exact = "abs(try_cast(cell AS DECIMAL(38, 0)))::VARCHAR"  # Of a whole number with an exponent.
    spelled = (
        f"CASE WHEN cell NOT ILIKE '%e%' THEN {digits} "
        f"WHEN abs(cell::DOUBLE) >= 1e{EXACT_DIGITS} THEN {exact} END"
    )
    # Two spellings among the cells that give one double are two numbers that would tie.
    for a, b in table.workspace.rows(
        f"SELECT arg_min(cell, {spelled}), arg_max(cell, {spelled}) FROM ({cells}) "
        "WHERE isfinite(cell::DOUBLE) "
        f"GROUP BY cell::DOUBLE HAVING min({spelled}) != max({spelled}) LIMIT 1"
    ):
        raise _false_tie(table, index, a, b)


def refuse_unsure_ties(table: Table, index: int, name: str, places: int) -> None:
    """For the column `name` of `cases`, whose digits were lost before they could be compared."""
    # Below this size, a number with `places` decimals has few enough digits to stay distinct.
    for (value,) in table.workspace.rows(
        f"SELECT {name} FROM cases WHERE abs({name}) >= 1e{EXACT_DIGITS - places} "
        f"GROUP BY 1 HAVING count({name}) > 1 LIMIT 1"
    ):
        raise InputError(
            f"{table.where(index)} has decimals of over 38 "
            f"digits, which can only be read rounded. Several round to {value!r}, and may not be "
            "equal. Save the column as doubles."
        )

"""What is probably a slip in a file, but could be meant. It gets a warning."""

import math

from cutwise._base.errors import warn
from cutwise._base.messages import Message
from cutwise._read.files.sql import among
from cutwise._read.files.table import Table
from cutwise._read.validation import MISSING


def warn_of_a_total(table: Table, index: int, n_rows: int) -> None:
    """Its label gives a totals row away, unless there is at most one positive, or no label."""
    for position, last in table.workspace.rows(
        "SELECT rowid, s0::DOUBLE FROM cases WHERE s0 IS NOT NULL "
        f"AND rowid >= {n_rows - 20} ORDER BY rowid DESC LIMIT 1"
    ):
        ((total, n),) = table.workspace.rows("SELECT sum(s0), count_if(s0 != 0) FROM cases")
        if n > 3 and 0 < abs(last) < math.inf and math.isclose(total, 2 * last, rel_tol=1e-7):
            warn(
                Message(
                    "totals_row",
                    "{where}, {row} is the sum of the rows above it, and is read as a case. If it "
                    "is a total, remove it.",
                    where=table.where(index),
                    row=table.row(index, position),
                )
            )


def warn_of_unknown_clusters(table: Table, index: int) -> None:
    for marker, n in table.workspace.rows(
        f"SELECT name_, sum(n) FROM clusters WHERE {among('lower(name_)', MISSING)} "
        "GROUP BY 1 HAVING sum(n) > 1 ORDER BY 1"
    ):
        warn(
            Message(
                "unknown_clusters",
                "{where}: the {n:,} rows marked {marker:quoted} are read as one cluster. If their "
                "clusters are unknown, empty those cells.",
                where=table.where(index),
                n=n,
                marker=marker,
            )
        )

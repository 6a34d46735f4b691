"""The door for files: a table's wanted columns, validated, with faults named by row and column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutwise._base import text
from cutwise._base.arrays import Array
from cutwise._base.errors import InputError, warn
from cutwise._base.files import PathLike
from cutwise._read.files import classes, ties
from cutwise._read.files.numbers import MISSING, trimmed
from cutwise._read.files.opening import Format, open_table, stamp, stamps
from cutwise._read.files.quotes import warn_of_stray_quotes
from cutwise._read.files.staging import stage
from cutwise._read.files.table import fold
from cutwise._read.files.workspace import Workspace, literal

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Request:
    """Which columns to read, and how."""

    scores: Sequence[str]
    label: str | None = None
    positive: Any = None
    frequency: str | None = None
    weight: str | None = None
    cluster: str | None = None
    by: str | None = None
    drop_missing: bool = False
    form: Format = field(default_factory=Format)
    optional: frozenset[str] = frozenset()
    """The roles ("label", "weight", ...) whose columns the file may lack."""
    every_column: bool = False


def name_in(cell: str) -> str:
    """A group's or cluster's name. It stays text: `01` is not `1`, and `NA` is a name."""
    return f"nullif(nfc_normalize({trimmed(cell)}), '')"


def _among(cell: str, spellings: list[str]) -> str:
    return f"{cell} IN ({', '.join(map(literal, spellings))})" if spellings else "false"


class Dataset:
    """Validated columns in a workspace, to be fetched whole or in slices.

    Attributes:
        names: The column for each role that the file fills: "label", "s0", "s1", "weight", ...
        groups: The names in the `by` column, in the order of the codes that `fetch` gives.
    """

    def __init__(self, path: PathLike, request: Request, workspace: Workspace) -> None:
        self.workspace, self.request = workspace, request
        roles = {"label": request.label} | {f"s{i}": name for i, name in enumerate(request.scores)}
        roles |= {role: getattr(request, role) for role in ("frequency", "weight", "cluster", "by")}
        asked = {role: name for role, name in roles.items() if name is not None}
        for role, name in asked.items():
            if not isinstance(name, str):
                raise InputError(
                    f"{role.replace('s0', 'score')} must be the name of a column, not "
                    f"{type(name).__name__}."
                )
        needed = [name for role, name in asked.items() if role not in request.optional]
        self._stamps = stamps(path) if request.every_column else {}
        table = open_table(path, needed, request.form, workspace, every_column=request.every_column)
        self._at = {
            r: table.find(n) for r, n in asked.items() if r not in request.optional or table.has(n)
        }
        self.names = {role: asked[role] for role in self._at}
        scores = [self._at[f"s{i}"] for i in range(len(request.scores))]
        if len(set(scores)) < len(scores):
            raise InputError("The same score column is given twice.")

        texts = {
            f"{role}_": i for role, i in self._at.items() if role in ("label", "cluster", "by")
        }
        numeric = {role: i for role, i in self._at.items() if f"{role}_" not in texts}
        self.table, self.notes, self.decimal = stage(
            workspace, table, numeric, texts, request.form.decimal
        )
        for i, index in enumerate(scores):
            self._refuse_rounded_scores(f"s{i}", index)
        self._sql = {role: role for role in numeric}
        self._sql |= {role: name_in(f"{role}_") for role in ("cluster", "by") if role in self._at}
        masses = [role for role in ("frequency", "weight") if role in self._at]
        self._present = " AND ".join(
            ["NOT blank", *(f"{role} IS DISTINCT FROM 0" for role in masses)]
        )
        ((self.n_rows, present),) = workspace.rows(
            f"SELECT count(*), count_if({self._present}) FROM cases"
        )
        if not present:
            raise InputError(
                f"{table.name} has no rows of data"
                + (" that count for more than zero." if masses and self.n_rows else ".")
            )
        for role in masses:
            self._check_mass(role)
        self.positive = self._classify() if "label" in self._at else None
        if "label" in request.optional and self.positive is None:
            for roles_found in (self._at, self.names, self._sql):
                roles_found.pop("label", None)
        self.groups = self._groups() if "by" in self._at else []
        if not request.drop_missing:
            self._refuse_missing()
        if self.table.has_blank_rows:
            self._warn_of_a_total()
        warn_of_stray_quotes(self.table, self.n_rows, self._at["s0"], workspace)
        if "cluster" in self._at:
            self._warn_of_unknown_clusters()

    def _where(self, role: str) -> str:
        return f"{self.table.name}, column {text.quoted(self.names[role])}"

    def _refuse_rounded_scores(self, role: str, index: int) -> None:
        if index not in self.table.long_numbers:
            return
        cells = self.table.long_numbers[index]
        if isinstance(cells, int):
            ties.refuse_unsure_ties(self.workspace, self.table, index, role, cells)
        elif self.workspace.rows(f"DESCRIBE SELECT {role} FROM cases")[0][1] == "DOUBLE":
            ties.refuse_false_ties(self.workspace, self.table, index, cells)

    def require_unchanged(self) -> None:
        """For whatever reads the file again, and pairs its rows with those read before."""
        if any(stamp(part) != before for part, before in self._stamps.items()):
            raise InputError(
                f"{self.table.name} changed while it was being read, so nothing was written. Run "
                "this again once the file is complete."
            )

    def _check_mass(self, role: str) -> None:
        bad, rule = f"{role} < 0 OR isinf({role})", "finite"
        if role == "frequency":
            bad += f" OR {role} != floor({role})"
            rule = "a whole number of cases; for sampling weights use sample_weight="
        for position, value in self.workspace.rows(
            f"SELECT rowid, {role} FROM cases WHERE {bad} LIMIT 1"
        ):
            raise InputError(
                f"{self._where(role)}, {self.table.row(position)}: {value:g} must be 0 or more, "
                f"and {rule}."
            )

    def _distinct(self, role: str, cell: str, most: int) -> list[tuple[Any, ...]]:
        """At most `most` + 1 values, with their rows. An ID column is caught from its top."""
        for rows in "(SELECT rowid, * FROM cases LIMIT 20000)", "cases":
            found = self.workspace.rows(
                f"SELECT {cell}, sum(n), min(at_) FROM ("
                f"SELECT {role}_, count(*) AS n, min(rowid) AS at_ FROM {rows} "
                f"WHERE {self._present} GROUP BY 1"
                f") WHERE {cell} IS NOT NULL GROUP BY 1 LIMIT {most + 1}"
            )
            if len(found) > most:
                break
        return found

    def _classify(self) -> str | None:
        """The positive label, or None if the column is empty."""
        found = [
            classes.Spelling(*row)
            for row in self._distinct("label", "label_::VARCHAR", classes.MOST_SPELLINGS)
        ]
        label, positive, negative = classes.classify(
            found, self.request.positive, self.table, self._at["label"]
        )
        kind = self.table.types[self._at["label"]]
        cell = "label_" if kind.endswith(("INT", "INTEGER", "BOOLEAN")) else "label_::VARCHAR"
        self._sql["label"] = (
            f"CASE WHEN {_among(cell, positive)} THEN true "
            f"WHEN {_among(cell, negative)} THEN false END"
        )
        return label if positive or negative else None

    def _groups(self) -> list[str]:
        groups = sorted(row[0] for row in self._distinct("by", self._sql["by"], MOST_GROUPS))
        if len(groups) > MOST_GROUPS:
            raise InputError(
                f"{self._where('by')} has over {MOST_GROUPS:,} groups, which is the limit. "
                "If it identifies patients or accounts, give it as cluster=."
            )
        if not groups:
            raise InputError(f"{self._where('by')} is empty.")
        if len(set(map(fold, groups))) < len(groups):
            self.notes.append(
                f"Some groups in {text.quoted(self.names['by'])} differ only in case or spacing; "
                "they are kept apart."
            )
        self.workspace.rows(
            f"CREATE OR REPLACE TYPE groups AS ENUM ({', '.join(map(literal, groups))})"
        )
        self._sql["by"] = f"enum_code(try_cast({self._sql['by']} AS groups))"
        return groups

    def _refuse_missing(self) -> None:
        gaps = ", ".join(f"count_if({cell} IS NULL)" for cell in self._sql.values())
        (totals,) = self.workspace.rows(f"SELECT {gaps} FROM cases WHERE {self._present}")
        found = dict(zip(self._sql, totals, strict=True))
        for role in (role for role in self._at if found[role]):
            query = (
                f"SELECT min(rowid) FROM cases WHERE {self._present} AND {self._sql[role]} IS NULL"
            )
            first = self.table.row(self.workspace.rows(query)[0][0])
            effect = "leave them undecided" if self.request.every_column else "leave those rows out"
            raise InputError(
                f"{self._where(role)} has {text.plural(found[role], 'missing value')}, the first "
                f'in {first}. Correct them, or use missing="drop" to {effect}.'
            )

    def n_incomplete(self) -> int:
        """Rows that lack a value in any column that is used."""
        gap = " OR ".join(f"{cell} IS NULL" for cell in self._sql.values())
        query = f"SELECT count(*) FROM cases WHERE {self._present} AND ({gap})"
        return int(self.workspace.rows(query)[0][0])

    def _warn_of_a_total(self) -> None:
        """Its label gives a totals row away, unless there is at most one positive, or no label."""
        for position, last in self.workspace.rows(
            "SELECT rowid, s0::DOUBLE FROM cases WHERE s0 IS NOT NULL "
            f"AND rowid >= {self.n_rows - 20} ORDER BY rowid DESC LIMIT 1"
        ):
            ((total, n),) = self.workspace.rows("SELECT sum(s0), count_if(s0 != 0) FROM cases")
            if n > 3 and 0 < abs(last) < math.inf and math.isclose(total, 2 * last, rel_tol=1e-7):
                warn(
                    f"{self._where('s0')}, {self.table.row(position)} is the sum of the rows above "
                    "it, and is read as a case. If it is a total, remove it."
                )

    def _warn_of_unknown_clusters(self) -> None:
        name = self._sql["cluster"]
        for marker, n in self.workspace.rows(
            f"SELECT {name}, count(*) FROM cases WHERE {_among(f'lower({name})', [*MISSING])} "
            "GROUP BY 1 HAVING count(*) > 1 ORDER BY 1"
        ):
            warn(
                f"{self._where('cluster')}: the {n:,} rows marked {text.quoted(marker)} are read "
                "as one cluster. If their clusters are unknown, empty those cells."
            )

    def fetch(
        self, scores: Sequence[int], where: str = "true", group: int | None = None
    ) -> dict[str, Array]:
        """Every role but the other scores, as arrays in which missing values are masked."""
        wanted = {r: cell for r, cell in self._sql.items() if r[0] != "s" or int(r[1:]) in scores}
        source = "cases"
        if "cluster" in wanted:  # Numbered in order of name, so that row order changes nothing.
            numbered = (
                "SELECT name_, row_number() OVER (ORDER BY name_) AS number_ FROM (SELECT "
                f"DISTINCT {wanted['cluster']} AS name_ FROM cases) WHERE name_ IS NOT NULL"
            )
            source += f" LEFT JOIN ({numbered}) ON name_ = {wanted['cluster']}"
            wanted["cluster"] = "number_"
        if "by" in wanted and "label" in wanted:  # A row without a group is dropped everywhere.
            wanted["label"] = f"CASE WHEN {wanted['by']} IS NOT NULL THEN {wanted['label']} END"
        if group is not None:
            where += f" AND {self._sql['by']} = {group}"
        select = ", ".join(f'{cell} AS "{role}"' for role, cell in wanted.items())
        order = " ORDER BY cases.rowid" * ("cluster" in wanted)
        return self.workspace.arrays(
            f"SELECT {select} FROM {source} WHERE {self._present} AND {where}{order}"
        )

    def blanks(self, where: str) -> Array:
        """Which of the table's rows are blank, and so absent from `fetch`."""
        return self.workspace.arrays(f"SELECT blank FROM cases WHERE {where}")["blank"]

    def first_row_of(self, group: str) -> str:
        query = f"SELECT min(rowid) FROM cases WHERE {self._sql['by']} = {self.groups.index(group)}"
        return self.table.row(self.workspace.rows(query)[0][0])

    def split(self, columns: dict[str, Array]) -> dict[str, dict[str, Array]]:
        """Fetched columns, for each group."""
        codes = np.ma.filled(columns["by"].astype(np.uint16), len(self.groups))
        members = np.split(
            codes.argsort(kind="stable"), np.cumsum(np.bincount(codes, minlength=len(self.groups)))
        )
        return {
            group: {role: column[rows] for role, column in columns.items()}
            for group, rows in zip(self.groups, members, strict=False)
        }

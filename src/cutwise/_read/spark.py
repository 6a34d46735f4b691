"""The door for Spark DataFrames: one pass validates the columns and finds the labels."""

import re
from collections import Counter
from functools import reduce
from operator import or_

import numpy as np
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sql

from cutwise._base import text
from cutwise._base.arrays import EXACT_DIGITS
from cutwise._base.errors import InputError
from cutwise._read import labels, validation
from cutwise._read.frames import described, require_column
from cutwise._read.source import Request, score_role
from cutwise._read.validation import MASSES, NoCasesError

INTEGERS = ("tinyint", "smallint", "int", "bigint")
_WHOLE = (*INTEGERS, "boolean")
_MOST_LABELS = 100


def column_of(name: str | Column) -> Column:
    """A column by its literal name, dots and backticks included."""
    return sql.col("`" + name.replace("`", "``") + "`") if isinstance(name, str) else name


def score_column(column: Column) -> Column:
    """Doubles, with NaN as null: Spark would rank it above every number."""
    return sql.nanvl(column.cast("double"), sql.lit(None).cast("double"))


class SparkCases:
    """`rows` has the rows that count: `score`, `positive`, and any `frequency` or `weight`."""

    def __init__(self, df: DataFrame, request: Request) -> None:
        if not isinstance(df, DataFrame):
            raise InputError(f"Expected a Spark DataFrame, not {type(df).__name__}.")
        self._names = {
            "score" if role == score_role(0) else role: name
            for role, name in request.names().items()
        }
        self._masses = [role for role in MASSES if role in self._names]
        rows = self._typed_columns(df)
        if "label" not in self._names:  # Then all count as negatives.
            rows = rows.withColumn("label", sql.lit(False))
        zero = reduce(or_, (sql.col(role).eqNullSafe(0) for role in self._masses), sql.lit(False))
        gap = reduce(or_, (sql.col(role).isNull() for role in self._names))

        found = self._survey(rows, zero, gap)
        self._refuse_faults(found, drop_missing=request.drop_missing)
        counts = Counter({row["label"]: row["rows"] for row in found})
        self.n_dropped = counts.pop(None, 0)
        self.n_rows = counts.total()
        if not counts:
            raise NoCasesError("There are no cases: the DataFrame has no complete row that counts.")
        where = described(self._names.get("label", ""))
        if len(found) == _MOST_LABELS:
            raise InputError(f"{where} must have two labels, but has {len(counts)} or more.")
        classes = labels.resolve(
            dict(sorted(counts.items())),
            request.pos_label,
            where,
            advice=lambda _: "Filter or recode them into two classes.",
        )
        self.pos_label = classes.pos_label if "label" in self._names else None

        is_positive = (sql.col("label") == sql.lit(value) for value in classes.positive)
        positive = reduce(or_, is_positive, sql.lit(False)).alias("positive")
        self.rows = rows.where(~zero & ~gap).select("score", positive, *self._masses)
        cases = sql.lit(1.0)
        if "frequency" in self._names:
            cases = sql.coalesce("frequency", cases)
        no_label = sql.col("label").isNull() & sql.col("score").isNotNull()
        self.unlabelled = rows.where(~zero & no_label).select("score", cases.alias("cases"))

    def _typed_columns(self, df: DataFrame) -> DataFrame:
        """Each column under its role's name. Whole scores stay integers, so none is rounded."""
        names = self._names
        kinds = {role: _kind(df, name, numeric=role != "label") for role, name in names.items()}
        columns = {role: score_column(column_of(name)) for role, name in names.items()}
        self.dtype: np.dtype[np.generic] = np.dtype(
            "float32" if kinds["score"] == "float" else "float64"
        )
        if kinds["score"] in _WHOLE or _decimals_are_whole(df, names["score"], kinds["score"]):
            self.dtype = np.dtype("int64")
            columns["score"] = column_of(names["score"]).cast("bigint")
        if "label" in kinds and kinds["label"] not in ("float", "double"):
            columns["label"] = column_of(names["label"])
        return df.select(*(column.alias(role) for role, column in columns.items()))

    def _survey(self, rows: DataFrame, zero: Column, gap: Column) -> list[Row]:
        """For each label: its rows, each column's missing values, and any unfit mass."""
        totals = [sql.count_if(~zero).alias("rows")]
        for role in self._names:
            totals.append(sql.count_if(~zero & sql.col(role).isNull()).alias(f"no {role}"))
        for role in self._masses:
            bad = validation.is_bad_mass(sql.col(role), role, sql.rint)
            totals.append(sql.min(sql.when(bad, sql.col(role))).alias(f"bad {role}"))
        label = sql.when(~zero & ~gap, sql.col("label")).alias("label")
        return rows.groupBy(label).agg(*totals).limit(_MOST_LABELS).collect()

    def _refuse_faults(self, found: list[Row], *, drop_missing: bool) -> None:
        for mass in self._masses:
            for value in {row[f"bad {mass}"] for row in found} - {None}:
                raise validation.bad_mass(described(self._names[mass]), mass, value, None)
        for role, name in self._names.items():
            n_missing = sum(row[f"no {role}"] for row in found)
            if n_missing and not drop_missing:
                raise validation.missing_values(
                    described(name), n_missing, " (NaN or null)", validation.DROP_ROWS
                )


def _fits_bigint(value: Column) -> Column:
    """For a decimal: whether it is a whole number that 64 bits hold."""
    return (value % 1 == 0) & value.try_cast("bigint").isNotNull()


def _decimals_are_whole(df: DataFrame, name: str, kind: str) -> bool:
    """Whether to count long decimals as integers. Those that doubles would tie are refused."""
    digits = re.match(r"decimal\((\d+)", kind)
    if not digits or int(digits[1]) <= EXACT_DIGITS:
        return False
    value = column_of(name)
    if df.where(value.isNotNull() & ~_fits_bigint(value)).isEmpty():
        return True
    ends = df.groupBy(value.cast("double")).agg(
        sql.min(value).alias("a"), sql.max(value).alias("b")
    )
    for a, b in ends.where(sql.col("a") != sql.col("b")).select("a", "b").take(1):
        raise InputError(
            f"The column {text.quoted(name)} holds {a} and {b}, which differ beyond a double's 16 "
            "digits and would tie. Subtract what they have in common, or round them."
        )
    return False


def _kind(df: DataFrame, name: str, *, numeric: bool) -> str:
    require_column(name, df.columns)
    kind = dict(df.dtypes)[name]
    if numeric and not (kind in (*_WHOLE, "float", "double") or kind.startswith("decimal")):
        raise InputError(f"{described(name)} must be numbers, not {kind}.")
    return kind

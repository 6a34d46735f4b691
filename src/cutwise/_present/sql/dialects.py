"""Names, text and doubles that mean the same in every database. SQLGlot does the quoting."""

import math
import re
from collections.abc import Iterable
from functools import reduce
from typing import Any, TypeAlias

from sqlglot import ErrorLevel, UnsupportedError, exp
from sqlglot.dialects.dialect import Dialects

from cutwise._base import options, text
from cutwise._base.arrays import EXACT_INTEGERS
from cutwise._base.errors import InputError

Sql: TypeAlias = Any
"""A node of SQLGlot's tree. Its arithmetic and comparison operators build more nodes."""

_NOT_SQL = {"", "dax", "prql", "tableau"}
DIALECTS = sorted({one.value for one in Dialects} - _NOT_SQL)
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "mariadb": "mysql"}
_EXPAND_VARIABLES = ("databricks", "hive", "spark", "spark2")
"""These replace ${name} anywhere in a query's text, even inside quotes."""
_SQL_SERVER = ("fabric", "tsql")
_TEXT_TYPES = {"oracle": "VARCHAR(4000)", "teradata": "VARCHAR(4000)", "tsql": "NVARCHAR(4000)"}
_STEP = 2**62  # The largest power of two that SQLite holds as an integer.


def cases(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql = None) -> Sql:
    """CASE WHEN ... END, which is NULL if no branch is taken."""
    return exp.Case(
        ifs=[exp.If(this=when, true=then) for when, then in branches], default=otherwise
    )


def whole(value: int) -> Sql:
    return exp.Literal.number(value)


def _as_a_ratio(value: float) -> Sql:
    """SQLite may misread a decimal's last bit. It does divide whole numbers exactly rounded."""
    for scale in (10**places for places in range(16)):
        scaled = options.decimal(value) * scale
        if scaled.denominator == 1 and abs(scaled) <= EXACT_INTEGERS:
            numerator = exp.cast(whole(int(scaled)), "DOUBLE")
            return numerator if scale == 1 else exp.paren(numerator / whole(scale))
    # Any double is a whole number of 53 bits times a power of two, and scaling by those is exact.
    mantissa, exponent = math.frexp(value)
    found: Sql = exp.cast(whole(int(math.ldexp(mantissa, 53))), "DOUBLE")
    exponent -= 53
    operation = exp.Mul if exponent > 0 else exp.Div
    steps, rest = divmod(abs(exponent), 62)
    for factor in [2**rest, *[_STEP] * steps]:
        found = operation(this=found, expression=whole(factor))
    return exp.paren(found)


class Dialect:
    def __init__(self, name: object) -> None:
        if isinstance(name, str):
            name = _ALIASES.get(name.lower(), name.lower())
        self.name = options.choice(name, "The dialect", DIALECTS)

    def written(self, expression: Sql) -> str:
        try:
            return str(expression.sql(self.name, unsupported_level=ErrorLevel.RAISE))
        except UnsupportedError as error:
            raise InputError(f"The dialect {self.name} cannot express this: {error}") from None

    def _refuse_unwritable(self, words: str, what: str) -> None:
        if re.search("[\0\ud800-\udfff]", words):
            raise InputError(
                f"The {what} {text.quoted(words)} has a character that SQL cannot hold."
            )

    def column(self, name: str) -> Sql:
        self._refuse_unwritable(name, "column")
        if "${" in name and self.name in _EXPAND_VARIABLES:
            raise InputError(
                f"In {self.name}, the ${{ in the column name {text.quoted(name)} would start a "
                "variable. Rename the column."
            )
        if self.name == "sqlite":  # In double quotes, a misspelt name would be taken for text.
            return exp.Column(this=exp.var(f"`{name.replace('`', '``')}`"))
        return exp.Column(this=exp.to_identifier(name, quoted=True))

    def text(self, words: str) -> Sql:
        self._refuse_unwritable(words, "name")
        if self.name == "tsql" and not words.isascii():
            return exp.National(this=words)
        if self.name in _EXPAND_VARIABLES and "${" in words:
            pieces = map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", words))
            return exp.Anonymous(this="CONCAT", expressions=list(pieces))
        return exp.Literal.string(words)

    def as_text(self, column: Sql, *, trim: bool) -> Sql:
        """To be compared letter for letter, even where the default is to ignore case."""
        words: Sql = exp.cast(column, _TEXT_TYPES.get(self.name, "TEXT"))
        if trim:
            words = exp.Trim(this=words)
        if self.name in _SQL_SERVER:
            return exp.Collate(this=words, expression=exp.var("Latin1_General_100_BIN2_UTF8"))
        return words

    def among(self, words: Sql, spellings: Iterable[str]) -> Sql:
        words = words.copy()
        if self.name == "mysql":
            words = exp.cast(words, "BINARY")
        return exp.In(this=words, expressions=list(map(self.text, spellings)))

    def as_double(self, value: Sql) -> Sql:
        if self.name == "oracle":  # Its DOUBLE PRECISION is a decimal.
            return exp.cast(value, exp.DataType.build("BINARY_DOUBLE", udt=True))
        return exp.cast(value, "DOUBLE")

    def double(self, value: float) -> Sql:
        """A finite one. A bare 0.7 would be a decimal, or take the type of a float32 column."""
        if self.name == "sqlite":
            return _as_a_ratio(float(value))
        return self.as_double(exp.Literal.string(repr(float(value))))

    def is_no_number(self, column: Sql) -> Sql:
        """True for whatever would pass a comparison without being a number."""
        if self.name == "sqlite":  # It has no NaN, but any column may hold text, which casts to 0.
            same = (column.eq(exp.cast(column, kind)) for kind in ("BIGINT", "DOUBLE"))
            return exp.not_(reduce(exp.or_, same))
        # Many databases rank NaN above all numbers, and then it alone passes both of these tests.
        # In the others it passes no comparison at all.
        score = self.as_double(column)
        return exp.and_(score > 0, -score > 0)

"""`to_sql`."""

from cutwise._base import extras, text
from cutwise._base.errors import InputError, warn
from cutwise._base.messages import Message
from cutwise._decide.loading import Applicable
from cutwise._read.detection_limits import MeasuringRange

_DETECTION_LIMITS = Message(
    "sql_detection_limits",
    "This was made on results such as '<0.01', but the expression takes numbers alone. Store such "
    "a result as a number beyond its limit.",
)


def _name(given: object, argument: str) -> str:
    if not isinstance(given, str) or not given:
        raise InputError(f"{argument} must be the name of a column, not {text.quoted(given)}.")
    return given


def to_sql(rule: Applicable, column: str, *, dialect: str, group: str | None = None) -> str:
    """A rule or calibrator as one SQL expression, whose value is what ``cutwise apply`` writes.

    It needs the extra ``sql``.

    Parameters
    ----------
    rule : Rule, GroupRules, Zone, Calibrator or GroupCalibrators
        What to apply.
    column : str
        The name of the scores' column, as the database spells it. It is quoted, and so is never
        taken for an expression.
    dialect : str
        Such as "postgres", "duckdb", "sqlite", "spark", "bigquery" or "snowflake".
    group : str, optional
        The name of the groups' column, for a rule or calibrator that has groups.

    Returns
    -------
    str
        An expression that gives 'positive', 'negative' or 'review', or else a probability. It is
        NULL for a NULL or NaN score, and for a group or level that is unknown.

    Notes
    -----
    It assumes a column of numbers, of any type, from the model that the rule was chosen for.
    Scores are compared as doubles [1]_, and large integers exactly. A filter such as
    ``<> 'negative'`` drops the NULL rows too, so count those apart.

    References
    ----------
    .. [1] IEEE (2019). IEEE standard for floating-point arithmetic. IEEE Std 754-2019.

    Examples
    --------
    >>> import duckdb
    >>> import cutwise as cw
    >>> rule = cw.choose_threshold(cw.tabulate([0, 1], [0.2, 0.8]), cw.Youden())
    >>> decision = cw.to_sql(rule, "risk", dialect="duckdb")
    >>> duckdb.sql(f"SELECT {decision} FROM (VALUES (0.1), (0.9), (NULL)) t(risk)").fetchall()
    [('negative',), ('positive',), (None,)]
    """
    extras.require("sql", "SQL", "sqlglot")
    from cutwise._present.sql.dialects import Dialect
    from cutwise._present.sql.expression import expression

    if not isinstance(rule, Applicable):
        raise InputError(f"Expected a rule or a calibrator, not {type(rule).__name__}.")
    if (group is not None) != rule._by_group:
        raise InputError("group= goes with a rule or calibrator for each group, which needs it.")
    origin, _ = rule._inputs
    if origin.coding.measuring_range != MeasuringRange():
        warn(_DETECTION_LIMITS)
    target, groups = Dialect(dialect), None if group is None else _name(group, "group")
    return target.written(expression(target, rule, _name(column, "column"), groups))

"""Exact counts from a Spark DataFrame, and rules as Spark columns.

Rows are shuffled into parts by score. Each executor sorts its parts with the same code as any
array and keeps them cached; analyses run their kernels there and bring back only summaries.
"""

import math
import pickle
import unicodedata
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, groupby
from numbers import Real
from typing import TypeVar

import numpy as np

from cutwise._base import options
from cutwise._base.arrays import EXACT_INTEGERS
from cutwise._base.errors import CutwiseError, InputError
from cutwise._base.extras import needs
from cutwise._base.options import Missing
from cutwise._count import group_names
from cutwise._count.counts import ScoreCounts
from cutwise._count.origin import Origin
from cutwise._count.partition import SAMPLED_PER_PART, Tie, part_ends, sorted_part
from cutwise._count.ranges import Block, Range, Rows, Summary, joined
from cutwise._count.scale import Scale
from cutwise._count.sorted_counts import SortedCounts, Task
from cutwise._decide.decision_rule import EVERYONE, Branch, DecisionRule, checked_rule
from cutwise._decide.rule import Rule
from cutwise._read import labels, levels
from cutwise._read.levels import Levels
from cutwise._read.source import Request

with needs("spark"):
    import pyarrow as pa
    from pyspark import RDD, StorageLevel
    from pyspark.sql import Column, DataFrame, Row
    from pyspark.sql import functions as sql

    from cutwise._read.spark import INTEGERS, SparkCases, column_of, score_column

__all__ = ["decision", "tabulate"]

T = TypeVar("T")

_PART_ROWS = 4_000_000
_NOT_SPREAD = -1  # In place of a partition's number, for rows that must meet on one executor.


def _at_or_before(score: Column, scale: Scale, edge: int) -> Column:
    """Whether a score's key is at most the edge. Spark, like us, takes -0.0 for 0.0."""
    if not -(2**63) <= edge < 2**63:  # Beyond every key, so all scores pass or none does.
        return sql.when(score.isNotNull(), edge > 0)
    bound = sql.lit(scale.score(edge))
    return score <= bound if scale.lower_is_positive else score >= bound


def _part(score: Column, scale: Scale, ends: list[int], first: int = 0) -> Column:
    """Each row's part, by binary search."""
    if not ends:
        return sql.lit(first)
    middle = len(ends) // 2
    before = _part(score, scale, ends[:middle], first)
    after = _part(score, scale, ends[middle + 1 :], first + middle + 1)
    return sql.when(_at_or_before(score, scale, ends[middle]), before).otherwise(after)


def _sort_parts(
    scale: Scale, tied: set[int], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """On an executor: rows in, and pickled ranges out. A tie is added up as it streams past."""
    pieces: dict[int, list[Rows]] = defaultdict(list)
    ties: dict[int, list[Summary]] = defaultdict(list)
    for batch in batches:
        column = {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.schema.names}
        rows = Rows(
            scale.keys(column["score"]),
            column["positive"],
            column.get("frequency"),
            column.get("weight"),
        )
        for part in np.unique(column["part"]).tolist():
            own = rows.take(np.flatnonzero(column["part"] == part))
            if part in tied:
                ties[part].append(own.summary())
            else:
                pieces[part].append(own)
    for part in [*ties, *pieces]:
        ranges = [Tie.of(ties[part])] if part in tied else sorted_part(joined(pieces.pop(part)))
        for one in ranges:
            yield pa.record_batch({"range": pa.array([pickle.dumps(one)], pa.binary())})


def _summaries(partition: int, ranges: Iterable[Range]) -> Iterator[tuple[Summary, int]]:
    return ((one.summary(), partition) for one in ranges)


def _keyed(row: Row) -> tuple[int, Range]:
    one: Range = pickle.loads(row[0])
    return one.summary().first, one


def _visit(
    kernel: Callable[[Block], T], tasks: dict[int, Task], ranges: Iterable[tuple[int, Range]]
) -> list[tuple[int, T]]:
    """On an executor: the kernel's result for each range whose first key has a task."""
    results = []
    for first, one in ranges:
        if task := tasks.get(first):
            results.append((task.number, kernel(one.block(task.above, task.through))))
    return results


def _release(ranges: "RDD[tuple[int, Range]]") -> None:
    with suppress(Exception):  # Spark may have stopped first, and then there is nothing to free.
        ranges.unpersist()


class _Cluster:
    """Cached ranges, each known by its first key. Spark rebuilds a lost one from the shuffle."""

    def __init__(self, ranges: "RDD[tuple[int, Range]]") -> None:
        self._ranges = ranges.persist(StorageLevel.MEMORY_AND_DISK)
        self._close = weakref.finalize(self, _release, self._ranges)
        found = sorted(self._ranges.values().mapPartitionsWithIndex(_summaries).collect())
        self.summaries: list[Summary] = []
        self._homes: list[int] = []  # The partition that holds each range.
        self._ties: dict[int, Tie] = {}
        for _, same in groupby(found, key=lambda item: item[0].first):
            summaries, homes = zip(*same, strict=True)
            summary = summaries[0]
            if summary.first == summary.last:  # A tie is spread over the executors.
                tie = Tie.of(summaries)
                self._ties[len(self.summaries)] = tie
                summary = tie.totals
            self.summaries.append(summary)
            self._homes.append(homes[0])

    def run(self, kernel: Callable[[Block], T], tasks: Sequence[Task]) -> list[T]:
        if not self._close.alive:
            raise CutwiseError("These counts have been closed.")
        results: dict[int, T] = {}
        remote: dict[int, Task] = {}
        for task in tasks:
            if task.number in self._ties:  # Its totals are here on the driver.
                tie = self._ties[task.number]
                results[task.number] = kernel(tie.block(task.above, task.through))
            else:
                remote[self.summaries[task.number].first] = task
        if remote:
            homes = sorted({self._homes[task.number] for task in remote.values()})
            results.update(
                self._ranges.context.runJob(self._ranges, partial(_visit, kernel, remote), homes)
            )
        if len(results) < len(tasks):
            raise CutwiseError(
                "The DataFrame gave other rows when Spark read it again. Cache or save it first."
            )
        return [results[task.number] for task in tasks]

    def close(self) -> None:
        self._close()


def tabulate(
    df: DataFrame,
    *,
    label: str | None = None,
    score: str,
    pos_label: object = None,
    lower_is_positive: bool = False,
    frequency: str | None = None,
    sample_weight: str | None = None,
    cluster: str | None = None,
    missing: Missing = "raise",
) -> ScoreCounts:
    """`cutwise.tabulate` for the named columns of a Spark DataFrame. Nothing is binned or sampled.

    Parameters
    ----------
    df : pyspark.sql.DataFrame
        A row for each case.
    label : str, optional
        The column of labels: two, or one. Without it, the counts serve only for an alert rate.
    score : str
        The column of scores, which must be numbers.
    pos_label : object, optional
        The positive label, unless it is obvious, as it is among 1 and 0 or true and false.
    lower_is_positive : bool, default False
        Call a case positive when ``score <= threshold``, not ``>=``.
    frequency : str, optional
        The column that says how many independent cases share each row.
    sample_weight : str, optional
        The column of sampling weights. Intervals and guarantees become approximate.
    cluster : str, optional
        It is refused, since clusters need all cases in memory.
    missing : {"raise", "drop"}, default "raise"
        "drop" leaves out rows with a null or NaN, and counts them in ``n_dropped``.

    Returns
    -------
    ScoreCounts
        The cases in score order. They hold a Spark cache until they are closed or garbage
        collected, so use them in a ``with`` block.

    Notes
    -----
    Every analysis assumes that the rows were drawn independently. The DataFrame is read more than
    once, and Spark rebuilds a lost part of the cache [1]_, so it must give the same rows each time.
    cutwise must be installed on the executors. Spark Connect is not supported.

    References
    ----------
    .. [1] Zaharia et al. (2012). Resilient distributed datasets: a fault-tolerant abstraction for
       in-memory cluster computing. Proceedings of the 9th USENIX Symposium on Networked Systems
       Design and Implementation, 15-28.

    Examples
    --------
    With a SparkSession named `spark`:

    >>> import cutwise as cw
    >>> df = spark.createDataFrame([(0, 0.2), (1, 0.5), (0, 0.6), (1, 0.9)], ["fraud", "risk"])
    >>> with cw.spark.tabulate(df, label="fraud", score="risk") as counts:
    ...     cw.confusion(counts, 0.55).sensitivity
    0.5
    """
    lower = options.flag(lower_is_positive, "lower_is_positive")
    if cluster is not None:
        raise InputError("cluster= is not available on Spark: it needs all cases in memory.")
    if label is None:
        labels.refuse_without_labels(pos_label, None)
    request = Request(
        scores=[score],
        label=label,
        pos_label=pos_label,
        frequency=frequency,
        weight=sample_weight,
        drop_missing=options.drops(missing),
    )
    frame = SparkCases(df, request)
    scale, rows = Scale(frame.dtype, lower), frame.rows

    cores = df.sparkSession.sparkContext.defaultParallelism
    n_parts = max(math.ceil(frame.n_rows / _PART_ROWS), min(2 * cores, frame.n_rows))
    # A pilot sample only places the parts' ends. Every row is then counted.
    share = min(1.0, SAMPLED_PER_PART * n_parts / frame.n_rows)
    pilot = np.array(
        [row[0] for row in rows.select("score").sample(fraction=share, seed=0).collect()],
        frame.dtype,
    )
    ends, tied = part_ends(scale.keys(pilot), n_parts)
    rows = rows.withColumn("part", _part(sql.col("score"), scale, ends.tolist()))
    # A tie's rows stay in as many groups as they came in, so that no executor gets them all.
    spread = sql.when(sql.col("part").isin(sorted(tied)), sql.spark_partition_id()).otherwise(
        _NOT_SPREAD
    )
    shuffled = rows.repartition(2 * n_parts, sql.col("part"), spread)
    engine = _Cluster(
        shuffled.mapInArrow(partial(_sort_parts, scale, tied), "range binary").rdd.map(_keyed)
    )
    unlabelled = partial(_unlabelled_calls, frame.unlabelled, scale) if frame.n_dropped else None
    try:
        sample = SortedCounts(
            engine,
            engine.summaries,
            scale,
            Origin(
                frame.pos_label, label, score, frequency, sample_weight, labelled=label is not None
            ),
            weighted=sample_weight is not None,
            n_dropped=frame.n_dropped,
            unlabelled=unlabelled,
        )
    except InputError:
        engine.close()
        raise
    return ScoreCounts(sample)


def _unlabelled_calls(rows: DataFrame, scale: Scale, edge: int) -> tuple[float, float]:
    """How many cases without a label the edge calls positive, and how many negative."""
    called = _at_or_before(sql.col("score"), scale, edge)
    totals = {row[0]: row[1] for row in rows.groupBy(called).sum("cases").collect()}
    return totals.get(True, 0.0), totals.get(False, 0.0)


def _called(rule: Rule, score: Column, dtype: np.dtype[np.generic]) -> Column:
    scale = Scale(dtype, rule.lower_is_positive)
    return _at_or_before(score, scale, scale.edge(rule.threshold))


def _looked_up(key: Column, positions: Mapping[str, int] | Mapping[float, int]) -> Column:
    """Each key's position, or null if it has none."""
    if not positions:
        return sql.lit(None)
    return sql.try_element_at(sql.create_map(*map(sql.lit, chain(*positions.items()))), key)


def _position(group: Column, known: list[object]) -> Column:
    """Which of the known groups each row is in, matched as `group_names.matched` does."""
    spelling = word = group.cast("string")
    for pattern, replacement in group_names.RESPELLINGS:
        java_replacement = replacement.replace("\\", "$")  # Java writes a group as $1.
        word = sql.regexp_replace(word, pattern, java_replacement)
    texts = {name: i for i, name in enumerate(known) if isinstance(name, str)}
    words = {
        spelt: known.index(names[0])
        for spelt, names in group_names.by_value(known).items()
        if len(names) == 1
    }
    # The column's accents are not normalised, so their decomposed form is looked up as well.
    words |= {unicodedata.normalize("NFD", spelt): i for spelt, i in words.items()}

    # Numbers also match by value, since Spark and Python write some in different ways.
    kind = sql.typeof(group)
    is_exact = kind.isin(*INTEGERS) | kind.startswith("decimal")
    as_double = spelling.try_cast("double")
    fits_a_double = kind.isin("float", "double") | (
        is_exact & (sql.abs(as_double) < EXACT_INTEGERS)
    )
    zero_or_one = (spelling == "true").cast("double")
    number = sql.when(kind == "boolean", zero_or_one).when(fits_a_double, as_double)
    values = {float(spelt): i for spelt, i in words.items() if _is_double(spelt)}
    values |= {
        float(name): i
        for i, name in enumerate(known)
        if isinstance(name, Real) and float(name) == name
    }
    return sql.coalesce(
        sql.when(kind == "string", _looked_up(spelling, texts)),
        _looked_up(word, words),
        _looked_up(number + 0.0, values),  # Adding 0.0 turns -0.0 into 0.0.
    )


def _level_score(cell: Column, names: Levels) -> Column:
    """The score of each row's level, or null for any other value."""
    known = levels.scores_of(levels.spellings(names), names)
    scores = {str(word): score for word, score in known.items() if score is not None}
    word = sql.trim(cell.cast("string"))
    return sql.coalesce(_looked_up(word, scores), _looked_up(sql.lower(word), scores))


def _is_double(word: str) -> bool:
    """Whether this is just how Python writes a number: 01 and 1.50 are names."""
    with suppress(ValueError):
        return word in group_names.by_value([float(word)]) and word != "nan"
    return False


def decision(
    rule: DecisionRule, score: str | Column, *, group: str | Column | None = None
) -> Column:
    """A rule as a column expression: what its `predict` gives, but null where that would raise.

    Parameters
    ----------
    rule : Rule, GroupRules or Zone
        The rule to apply.
    score : str or pyspark.sql.Column
        The scores: a column's name, taken literally, or an expression.
    group : str or pyspark.sql.Column, optional
        Each row's group. `GroupRules` need it, and other rules refuse it.

    Returns
    -------
    pyspark.sql.Column
        True for each positive call. For a `Zone`: "negative", "review" or "positive". It is null
        for a null or NaN score, and for a group that has no rule.

    Notes
    -----
    It assumes scores from the model that the rule was chosen for. The column is made of Spark SQL's
    own expressions [1]_, so the executors run no Python for it. A filter on it drops the null rows
    along with the negative ones.

    References
    ----------
    .. [1] Armbrust et al. (2015). Spark SQL: relational data processing in Spark. Proceedings of
       the ACM SIGMOD International Conference on Management of Data, 1383-1394.

    Examples
    --------
    With a SparkSession named `spark`:

    >>> import cutwise as cw
    >>> rule = cw.choose_threshold(cw.tabulate([0, 1], [0.2, 0.8]), cw.Youden())
    >>> df = spark.createDataFrame([(0.1,), (0.9,), (None,)], "risk double")
    >>> [row[0] for row in df.select(cw.spark.decision(rule, "risk")).collect()]
    [False, True, None]
    """
    if (group is not None) != checked_rule(rule)._by_group:
        raise InputError("group= goes with GroupRules, which need it.")
    if rule._by_class:
        raise InputError("Each class has its own score, so give one class's rule: rules[name].")
    value = column_of(score)
    origin, _ = rule._inputs
    if origin.coding.levels:
        value = _level_score(value, origin.coding.levels)
    # Whole scores are compared as integers, since doubles would round those beyond 2**53.
    whole = sql.typeof(value).isin(*INTEGERS) | (
        sql.typeof(value).startswith("decimal")
        & value.cast("string").rlike(r"^-?\d+(\.0+)?$")
        & value.try_cast("bigint").isNotNull()
    )

    def called(one: Rule) -> Column:
        as_integer = _called(one, value.cast("bigint"), np.dtype(np.int64))
        as_double = _called(one, score_column(value), np.dtype(np.float64))
        return sql.when(whole, as_integer).otherwise(as_double)

    in_words = rule._leaves_some_for_review()

    def call(branches: list[Branch]) -> Column:
        first, *others = branches
        if not in_words:
            return called(first.rule)
        found = sql.when(called(first.rule), first.call)
        for branch in others:
            found = found.when(called(branch.rule), branch.call)
        return found.when(~called(branches[-1].rule), "negative")  # Null stays null.

    branches = rule._branches()
    if group is None:
        return call(branches[EVERYONE])

    def by_position(position: Column) -> Column:
        first, *others = branches.values()
        found = sql.when(position == 0, call(first))
        for i, own in enumerate(others, 1):
            found = found.when(position == i, call(own))
        return found

    # Passing it through an array has Spark work out each row's position once, not once a group.
    return sql.transform(sql.array(_position(column_of(group), list(branches))), by_position)[0]

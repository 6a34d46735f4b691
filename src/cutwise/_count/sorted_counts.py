"""The inside of `ScoreCounts`: summaries of the ranges, and an engine that runs kernels on them."""

import copy
import threading
import weakref
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import numpy as np

from cutwise._base import text, threads
from cutwise._base.arrays import EXACT_INTEGERS
from cutwise._base.errors import InputError, input_error
from cutwise._count.origin import Origin
from cutwise._count.ranges import Block, Masses, Packed, Range, Rows, Summary, joined
from cutwise._count.scale import Scale
from cutwise._read.cases import Names
from cutwise._read.validation import check_totals

if TYPE_CHECKING:
    from cutwise._count.follow_up.cohort import FollowUp
    from cutwise._count.partly_labelled import Labelling

T = TypeVar("T")


class Task(NamedTuple):
    """A range to visit, with the class totals before it and at its end."""

    number: int
    above: Masses
    through: Masses
    coarse: bool = False

    def block_of(self, stored: Range) -> Block:
        if self.coarse and isinstance(stored, Packed | Rows):
            return stored.coarse_block(self.above, self.through)
        return stored.block(self.above, self.through)


class Engine(Protocol):
    """Where ranges live. An engine moves rows and runs kernels; it computes no statistic."""

    def run(self, kernel: Callable[[Block], T], tasks: Sequence[Task]) -> list[T]: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Memory:
    ranges: Sequence[Packed | Rows]

    def run(self, kernel: Callable[[Block], T], tasks: Sequence[Task]) -> list[T]:
        def visit(task: Task) -> T:
            return kernel(task.block_of(self.ranges[task.number]))

        # A small sample has a range for each sign.
        return (threads.each if len(tasks) > 2 else threads.each_here)(visit, tasks)

    def rows(self) -> Rows:
        parts = [part.rows() for part in self.ranges]
        return parts[0] if len(parts) == 1 else joined(parts)

    def close(self) -> None:
        pass


class ClassTotals(NamedTuple):
    """The totals of one class."""

    n: int
    """Its cases: rows times their frequencies."""
    mass: float
    """The sum of their weights."""
    sq: float
    """The sum of their squared weights."""
    equally_weighted: bool
    heaviest: float

    @property
    def effective(self) -> float:
        """Kish's (1965) effective number of cases, (Σw)² / Σw²."""
        return self.n if self.equally_weighted else self.mass / self.sq * self.mass


def _class_totals(
    sizes: Iterable[int], mass: float, sq: float, extremes: Iterable[tuple[float, float]]
) -> ClassTotals:
    lightest, heaviest = zip(*extremes, strict=True)
    return ClassTotals(sum(sizes), mass, sq, bool(min(lightest) >= max(heaviest)), max(heaviest))


def _add(a: Masses, b: Masses) -> Masses:
    return Masses(a.pos + b.pos, a.neg + b.neg, a.pos_sq + b.pos_sq, a.neg_sq + b.neg_sq)


def _is_whole(scale: Scale, block: Block) -> bool:
    scores = scale.scores(block.keys)
    whole = (scores == np.floor(scores)) & (abs(scores) < EXACT_INTEGERS)
    return bool((whole | np.isinf(scores)).all())


_KEPT_ROWS = 2**18


class _Latest(threading.local):
    def __init__(self) -> None:
        self.blocks: deque[tuple[object, Block]] = deque(maxlen=2)


_latest = _Latest()


def _itself(block: Block) -> Block:
    return block


def needs_memory(purpose: str) -> InputError:
    return input_error(
        "needs_memory",
        "These counts are on disk or in Spark, but {purpose} needs all cases in memory. Draw a "
        "sample yourself or, for a file, raise {option.memory_limit}.",
        purpose=purpose,
    )


class SortedCounts:
    """A sample in score order. Every statistic is a `fold` of one kernel over its score ranges.

    `running[i]` has the class totals before range i. `n_clusters` is 0 for independent cases.
    The blocks of clustered cases keep their rows, which `units` sums by cluster. What weights and
    clusters mean for a statistic is for `SamplingDesign` to say.
    """

    unlabelled: "SortedCounts | None" = None
    """The rows that have a score and were left out. Those with a third label are its positives."""
    labelling: "Labelling | None" = None
    """How the rows got their labels, if that was declared."""
    follow_up: "FollowUp | None" = None
    """If the outcome is an event by a horizon."""

    censored: "SortedCounts | None" = None
    """The cases that were lost before it, if any."""

    names: Names = MappingProxyType({})
    n_groups = 1
    """How many samples were counted side by side, itself included."""

    def __init__(
        self,
        engine: Engine,
        summaries: Sequence[Summary],
        scale: Scale,
        origin: Origin,
        *,
        weighted: bool,
        n_clusters: int = 0,
        n_dropped: int = 0,
        unlabelled: "SortedCounts | None" = None,
    ) -> None:
        self.engine = engine
        self.summaries = summaries
        self.scale = scale
        self.origin = origin
        self.weighted = weighted
        self.n_clusters = n_clusters
        self.n_dropped = n_dropped
        self.unlabelled = unlabelled
        _, _, masses, n_pos, n_neg, pos_weights, neg_weights = zip(*summaries, strict=True)
        self.running = list(accumulate(masses, _add, initial=Masses(0.0, 0.0, 0.0, 0.0)))
        total = self.running[-1]
        self.pos = _class_totals(n_pos, total.pos, total.pos_sq, pos_weights)
        self.neg = _class_totals(n_neg, total.neg, total.neg_sq, neg_weights)
        check_totals(self.n, [self.pos.heaviest, self.neg.heaviest])

    def held_by(self, engine: Engine) -> "SortedCounts":
        """The same sample, with its ranges kept in another way."""
        same = copy.copy(self)
        same.engine = engine
        return same

    def fold(self, kernel: Callable[[Block], T], only: Iterable[int] | None = None) -> list[T]:
        """The kernel's result for each range, or for the ranges numbered in `only`, in order.

        A kernel may run on another machine: it must pickle, and should return little.
        """
        tasks = self.tasks(only)
        if len(tasks) == 1:
            return [kernel(self._block(tasks[0]))]
        return self.engine.run(kernel, tasks)

    def _block(self, task: Task) -> Block:
        """Look-ups come back to the same range again and again, so the latest few are kept."""
        key = weakref.ref(self), task.number
        for known, block in _latest.blocks:
            if known == key:
                return block
        (block,) = self.engine.run(_itself, [task])
        if (block.rows or block.keys).size <= _KEPT_ROWS:
            _latest.blocks.appendleft((key, block))
        return block

    def fold_coarsely(
        self, kernel: Callable[[Block], T], only: Iterable[int] | None = None
    ) -> list[T]:
        """For a kernel that gives the same if neighbouring negatives share a score, as areas do."""
        return self.engine.run(kernel, self.tasks(only, coarse=True))

    def count_distinct_scores(self) -> int:
        return sum(self.fold(lambda block: len(block.keys)))

    def tasks(self, only: Iterable[int] | None = None, *, coarse: bool = False) -> list[Task]:
        numbers = range(len(self.summaries)) if only is None else only
        return [Task(i, self.running[i], self.running[i + 1], coarse) for i in numbers]

    def range_with(self, key: int) -> int:
        """The number of the first range that reaches this key."""
        return bisect_left(self.summaries, key, key=lambda summary: summary.last)

    @property
    def n(self) -> int:
        return self.pos.n + self.neg.n

    @property
    def has_both_classes(self) -> bool:
        return bool(self.pos.n and self.neg.n)

    @property
    def heaviest(self) -> float:
        return max(cases.heaviest for cases in (self.pos, self.neg) if cases.n)

    @property
    def has_equal_weights(self) -> bool:
        """No weights at all are equal ones."""
        if self.censored is not None:  # Even equal ones then rest on an assumption.
            return False
        if self.labelling is not None:  # The rows that were not drawn show the design too.
            return self.labelling.is_simple
        classes = [cases for cases in (self.pos, self.neg) if cases.n]
        return all(cases.equally_weighted and cases.heaviest == self.heaviest for cases in classes)

    def totals(self, *, positive: bool) -> ClassTotals:
        return self.pos if positive else self.neg

    @property
    def n_unlabelled(self) -> int:
        return 0 if self.origin.labelled else self.n

    @property
    def n_not_labelled(self) -> int:
        """The cases that a declared design gave no label."""
        return 0 if self.labelling is None else self.labelling.n - self.n

    @property
    def others(self) -> "SortedCounts | None":
        """The cases with no outcome that its design stands for, and so are part of it."""
        return self.unlabelled if self.labelling is not None else self.censored

    def require_labels(self, purpose: str) -> None:
        if not self.origin.labelled:
            raise input_error(
                "no_labels",
                "These cases have no labels, and {purpose} needs them. Give {option.label}.",
                purpose=purpose,
            )

    def require(self, purpose: str, *, pos: bool = True, neg: bool = True) -> None:
        """Refuse unless the classes that `purpose` needs are present."""
        self.require_labels(purpose)
        for wanted, cases, name in (pos, self.pos, "positives"), (neg, self.neg, "negatives"):
            if wanted and not cases.n and self.origin.is_of_answers:
                always, lacking = ("right", "wrong") if self.pos.n else ("wrong", "right")
                raise InputError(
                    f"The top class is {always} in every case, and {purpose} needs {lacking} ones."
                )
            if wanted and not cases.n:
                message = (
                    f"Only one class is present: there are no {name}, and {purpose} needs them."
                )
                if self.origin.positive is not None:
                    message += f" The positive label is {self.origin.positive!r}."
                raise InputError(message)

    @cached_property
    def has_whole_scores(self) -> bool:
        if not self.scale.is_float:
            return True
        if self.others is not None and not self.others.has_whole_scores:
            return False
        # The ranges' ends usually settle it, with no pass over the data.
        ends = self.scale.scores(np.array([(one.first, one.last) for one in self.summaries]))
        if not (ends == np.floor(ends)).all():
            return False
        return all(self.fold(partial(_is_whole, self.scale)))

    def threshold(self, given: object) -> float:
        """A user's threshold, checked against these scores."""
        return self.origin.coding.threshold(given, self.scale.lower_is_positive)

    @property
    def extremes(self) -> list[float]:
        """The lowest score and the highest."""
        return sorted(map(self.scale.score, (self.summaries[0].first, self.summaries[-1].last)))

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.engine, Memory)

    def close(self) -> None:
        _latest.blocks.clear()
        self.engine.close()
        if self.unlabelled is not None:
            self.unlabelled.close()

    def require_memory(self, purpose: str) -> Memory:
        """Refuse, by name, what cannot go range by range."""
        if not isinstance(self.engine, Memory):
            raise needs_memory(purpose)
        return self.engine

    @property
    def roles(self) -> Collection[str]:
        """Those that its rows in memory have, or else that its table had."""
        first = self.engine.ranges[0] if isinstance(self.engine, Memory) else None
        return first.roles.keys() if isinstance(first, Rows) else self.origin.roles.keys()

    def rows(self, purpose: str = "this analysis") -> Rows:
        return self.require_memory(purpose).rows()

    @property
    def prevalence(self) -> float:
        return self.pos.mass / (self.pos.mass + self.neg.mass)

    def negative_weight(self, prevalence: float | None) -> float:
        """The factor on the negatives' mass that gives the sample this prevalence."""
        if prevalence is None:
            return 1.0
        # The odds against a positive that are wanted, over those that the sample has.
        return (1 - prevalence) / prevalence * self.pos.mass / self.neg.mass

    def describe(self) -> str:
        """The sample in a few words."""
        parts = [text.plural(self.pos.n, "positive"), text.plural(self.neg.n, "negative")]
        if self.n_unlabelled:
            parts = [text.plural(self.n, "unlabelled case")]
        return ", ".join([*parts, *self.particulars()])

    def particulars(self) -> list[str]:
        """What there is to say of it beside its size."""
        parts = []
        if self.n_clusters:
            parts.append(text.plural(self.n_clusters, "cluster"))
        if self.labelling is not None:
            parts.append(f"{self.n_not_labelled:,} without a label")
        elif self.follow_up is not None:
            own = self.follow_up
            parts.append(f"{own.n_censored:,} censored before time {own.horizon:.12g}")
        elif self.weighted:
            parts.append("weighted by class" if self.origin.sampled_by_class else "weighted")
        if self.origin.labelled_only:
            parts.append("labelled rows only")
        if self.scale.lower_is_positive:
            parts.append("lower is positive")
        if self.n_dropped:
            parts.append(f"{text.plural(self.n_dropped, 'row')} dropped")
        return parts


def from_sorted_rows(rows: Rows, scale: Scale, origin: Origin) -> SortedCounts:
    """Counts of a single range, as a resample's are."""
    return SortedCounts(
        Memory([rows]),
        [rows.summary()],
        scale,
        origin,
        weighted=rows.weight is not None,
        n_clusters=rows.n_clusters,
    )

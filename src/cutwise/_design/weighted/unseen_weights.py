"""How heavy a case the sample may have missed, when sampling weights depend on the score.

A review queue labels every high score and few low ones. If no low-scoring positive was drawn, the
positives all weigh the same and hide the design. The negatives show it, so their weights are
carried over: at face value, or by `scale_ratio` if the classes were sampled apart. These are this
project's own heuristics: see "The weighted beta bound" in docs/proofs.md.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, overload
from weakref import WeakKeyDictionary

import numpy as np

from cutwise._base.arrays import Floats
from cutwise._count.ranges import Block, Summary
from cutwise._count.sorted_counts import ClassTotals, SortedCounts

# Tables of weights here have two columns, the positives' and the negatives'.
DEPTHS = np.append(0, np.geomspace(1e-9, 0.97, 218))  # Shares of a class, 10% apart.
_TAIL_SCORES = 5  # How many of a class's outermost scores must show a climb.
_POS_COLUMN, _NEG_COLUMN = 0, 1


def _by_score(extreme: np.ufunc, absent: float, block: Block) -> Floats:
    """A row for each score: the least or greatest weight of a positive, and of a negative.

    `absent` stands in where a score has no case of that class.
    """
    rows = block.rows
    assert rows is not None and rows.weight is not None
    starts = np.searchsorted(rows.keys, block.keys)
    weights = (np.where(own, rows.weight, absent) for own in (rows.positive, ~rows.positive))
    return np.stack([extreme.reduceat(own, starts) for own in weights], axis=1)


_lightest_by_score = partial(_by_score, np.minimum, np.inf)


def _wide(sample: SortedCounts, numbers: Iterable[int]) -> list[int]:
    """The ranges with several scores. One with a single score keeps only its summary."""
    return [i for i in numbers if sample.summaries[i].first != sample.summaries[i].last]


def _weight_extremes(summary: Summary) -> tuple[list[float], list[float]]:
    """A range's lightest weight in each class, and its heaviest."""
    lightest_pos, heaviest_pos = summary.pos_weights
    lightest_neg, heaviest_neg = summary.neg_weights
    return [lightest_pos, lightest_neg], [heaviest_pos, heaviest_neg]


def _visit(sample: SortedCounts, kernel: Callable[[Block], Floats], numbers: list[int]) -> Floats:
    """A kernel's selection of the lightest weights by score, over these ranges."""
    wide = _wide(sample, numbers)
    found = dict(zip(wide, sample.fold(kernel, wide), strict=True))
    for number in set(numbers) - set(wide):
        lightest, _ = _weight_extremes(sample.summaries[number])
        found[number] = np.array([lightest])
    return np.concatenate([found[number] for number in numbers])


def scale_ratio(sample: SortedCounts) -> float:
    """A positive's weight over that of a negative which any other sampling treated alike.

    Weights are on one scale unless they were declared to come from sampling by class. Then each
    class's lightest weight is taken for its own, and whatever lies above that for other sampling.
    """
    if not (sample.origin.sampled_by_class and sample.has_both_classes):
        return 1.0
    pos, neg = np.min([_weight_extremes(one)[0] for one in sample.summaries], axis=0)
    return float(pos / neg)


def _outermost(column: int, step: int, block: Block) -> Floats:
    """The lightest weights at one class's first few scores, going in the direction `step`."""
    weights = _lightest_by_score(block)[::step]
    return weights[np.isfinite(weights[:, column])][:_TAIL_SCORES]


def extrapolated(sample: SortedCounts, positive: bool, step: int) -> float:
    """Weights that climb with each of a class's outermost scores are taken to climb as far again.

    A smooth weight such as exp(score) has no heaviest case. Strata level off, and give 0. `step`
    is 1 for the most positive scores and -1 for the least.
    """
    column = _POS_COLUMN if positive else _NEG_COLUMN
    sizes = [summary.n_pos if positive else summary.n_neg for summary in sample.summaries]
    holders = [number for number, size in enumerate(sizes) if size]
    tail: list[float] = []  # From the outermost score inwards.
    for number in holders[::step]:
        tail += _visit(sample, partial(_outermost, column, step), [number])[:, column].tolist()
        if len(tail) >= _TAIL_SCORES:
            outermost, innermost = tail[0], tail[_TAIL_SCORES - 1]
            climbs = (np.diff(tail[:_TAIL_SCORES]) < 0).all()
            return outermost * (outermost / innermost) if climbs else 0.0
    return 0.0


def _in_steps(depth: Floats, weights: Floats) -> Floats:
    """The greatest weight of each class in each step of `DEPTHS`. `depth` must be monotone."""
    steps = np.searchsorted(DEPTHS, np.maximum(depth, 0), side="right") - 1
    starts = np.flatnonzero(np.diff(steps, prepend=-1))  # Each step's scores are consecutive.
    found = np.zeros((len(DEPTHS), 2))
    found[steps[starts]] = np.maximum.reduceat(weights, starts)
    return found


def _depth_kernel(positive: bool, mass: float, block: Block) -> Floats:
    # The mass strictly beyond each score: positives after it, or negatives before it.
    depth = mass - block.tp if positive else block.fp - block.neg
    return _in_steps(depth / mass, _by_score(np.maximum, 0, block))


def heaviest_by_depth(sample: SortedCounts, positive: bool) -> Floats:
    """The greatest weight of a positive, and of a negative, in each step of one class's `DEPTHS`.

    A score's *depth* is the share of that class beyond it, at the end where its errors are.
    """
    mass = sample.pos.mass if positive else sample.neg.mass
    numbers = range(len(sample.summaries))
    wide = _wide(sample, numbers)
    parts = sample.fold(partial(_depth_kernel, positive, mass), wide)
    for i in set(numbers) - set(wide):
        depth = mass - sample.running[i + 1].pos if positive else sample.running[i].neg
        _, weights = _weight_extremes(sample.summaries[i])
        parts.append(_in_steps(np.array([depth / mass]), np.array([weights])))
    heaviest: Floats = np.max(parts, axis=0)
    return heaviest


def _possible_by_depth(sample: SortedCounts, positive: bool) -> Floats:
    """The same under a declared design, of any row that is no deeper, labelled or not."""
    assert sample.labelling is not None
    rows = sample.labelling.rows
    rows = rows.take(np.flatnonzero(rows.positive == positive)[:: -1 if positive else 1])
    depth = np.cumsum(rows.mass())
    keys = rows.keys[np.minimum(depth.searchsorted(DEPTHS * depth[-1]), rows.size - 1)].tolist()
    called, rest = sample.labelling.sides([key - positive for key in keys])
    return sample.labelling.heaviest(rest if positive else called)


_MARGIN = 1.5  # With 1, simulated limits are broken just as often as is allowed, and no less.

_ABSENT = 0.5  # Of the heaviest weight. With a third, a simulated AUC's interval covered 91%.


class Unseen(NamedTuple):
    """The weight that a case of one class would have had, had it been drawn."""

    heaviest: float
    """Where the design samples most thinly."""
    typical: float
    """Among the class's own cases or the other's, whichever are sampled more thinly."""
    absent: float = 0.0
    """The least for a whole kind of case that the sample lacks, where no design says."""


_unseen: WeakKeyDictionary[SortedCounts, tuple[Unseen, Unseen]] = WeakKeyDictionary()


def unseen_weights(sample: SortedCounts) -> tuple[Unseen, Unseen]:
    """For the positives and for the negatives."""
    pos, neg = sample.pos, sample.neg
    are_constant = pos.equally_weighted and neg.equally_weighted
    if sample.has_equal_weights or (are_constant and sample.origin.sampled_by_class):
        return Unseen(pos.heaviest, pos.heaviest), Unseen(neg.heaviest, neg.heaviest)
    if sample.labelling is not None:  # The chances say how heavy a case could be.
        heaviest = float(sample.labelling.heaviest(sample.labelling.cases))
        typical = sample.labelling.mean_weight
        of_pos, of_neg = (
            Unseen(max(heaviest, own.heaviest), max(typical, own.sq / (own.mass or 1)))
            for own in (pos, neg)
        )
        return of_pos, of_neg
    if sample.censored is not None:  # No event can weigh more than the event-free cases do.
        of_pos, of_neg = (Unseen(sample.heaviest, own.sq / (own.mass or 1)) for own in (pos, neg))
        return of_pos, of_neg
    if sample not in _unseen:
        ratio = scale_ratio(sample)
        beyond_pos = max(extrapolated(sample, True, step) for step in (1, -1))
        beyond_neg = max(extrapolated(sample, False, step) for step in (1, -1))
        _unseen[sample] = (
            _carried(pos, neg, ratio, beyond_pos),
            _carried(neg, pos, 1 / ratio, beyond_neg),
        )
    return _unseen[sample]


def _carried(own: ClassTotals, other: ClassTotals, ratio: float, beyond: float) -> Unseen:
    """`ratio` puts the other class's weights on this one's scale."""
    if not own.n:
        return Unseen(0.0, 0.0)
    # The mean weight over the population, not the sample, is the sum of squares over the sum.
    heaviest, typical = max(own.heaviest, beyond), own.sq / own.mass
    if other.n:
        heaviest = max(heaviest, ratio * other.heaviest)
        typical = max(typical, ratio * other.sq / other.mass)
    # Where weights have a long tail, that mean is too low just when the heavy cases were missed.
    return Unseen(heaviest, typical, _ABSENT * heaviest)


class UnseenError:
    """The weight of an error that the sample may have missed, for one class.

    A row on the error side, of either class, shows a weight that an error could have. A heavy row
    k times as deep in the class counts for 1/k of its weight: none like it was drawn in that whole
    stretch, of which the error side is one part in k. So thin sampling elsewhere costs little.
    """

    def __init__(self, sample: SortedCounts, *, positive: bool) -> None:
        self.mass = sample.totals(positive=positive).mass
        ratio = scale_ratio(sample)
        on_own_scale = [1, ratio] if positive else [1 / ratio, 1]
        self.heaviest = (heaviest_by_depth(sample, positive) * on_own_scale).max(axis=1)
        beyond = extrapolated(sample, positive, -1 if positive else 1)
        self.heaviest[0] = max(self.heaviest[0], beyond)
        if sample.censored is not None:
            self.heaviest = np.minimum(self.heaviest, sample.heaviest)
        if sample.labelling is not None:
            self.heaviest = np.maximum(self.heaviest, _possible_by_depth(sample, positive))

    @overload
    def within(self, share: float) -> float: ...
    @overload
    def within(self, share: Floats) -> Floats: ...
    def within(self, share: float | Floats) -> float | Floats:
        """If the errors are at most this share of the class."""
        step = np.searchsorted(DEPTHS, share, side="right") - 1
        # At each depth: the heaviest row so far, and the greatest weight / depth of any further in.
        inside = np.maximum.accumulate(self.heaviest)
        per_depth = np.append(self.heaviest[1:] / DEPTHS[1:], 0)
        outside = np.maximum.accumulate(per_depth[::-1])[::-1]
        weight = np.maximum(inside[step], share * outside[step])
        # No heavier than the heaviest of all.
        capped: float | Floats = np.minimum(_MARGIN * weight, inside[-1])
        return capped

    def beside(self, errors: Floats) -> Floats:
        """If this mass of errors was seen, and up to three more were missed: the rule of three."""
        weight = np.full(len(errors), self.heaviest.max())
        for _ in range(8):  # Falls towards the fixed point, so stopping early is cautious.
            weight = self.within((errors + 3 * weight) / self.mass)
        return weight


_MANY_DF = 30  # From here on, the published tests are near enough to their level.


def degrees_of_freedom(
    samples: Sequence[SortedCounts], satterthwaite: float, published: float
) -> float:
    """Those that the data has. A few heavy rows may hold most of the variance."""
    classes = [cases for sample in samples for cases in (sample.pos, sample.neg)]
    varying = [cases for cases in classes if not cases.equally_weighted]
    if varying:
        # Σw² / max(w)² is how many of the heaviest rows would give the same variance.
        return min(satterthwaite, sum(cases.sq / cases.heaviest**2 for cases in varying))
    return published if satterthwaite >= _MANY_DF else satterthwaite

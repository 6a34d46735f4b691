"""Scores on the same cases, compared where each meets a target.

It is a paired bootstrap. Only the order of the cases near each threshold can matter to it, so most
cases are alike, and the few kinds that remain are resampled in their place, once for all the
scores.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse.bootstrap.resampling import drawn_mass
from cutwise._analyse.compare.any_statistic import (
    from_resamples,
    require_comparable,
    resampled_together,
)
from cutwise._analyse.compare.comparison import Comparison
from cutwise._analyse.rates.rate_at import Point
from cutwise._analyse.rates.targets import Target, table_at
from cutwise._base.arrays import Array, Floats, Ints, hashed
from cutwise._base.errors import input_error
from cutwise._base.estimate import Estimate
from cutwise._count.beyond_memory.batches import Batched
from cutwise._count.ranges import Block, Rows, joined
from cutwise._count.scale import Scale
from cutwise._count.sort.sorting import order
from cutwise._count.sorted_counts import SortedCounts
from cutwise._design.declared import design_of
from cutwise._read.cases import Cases

_FAR = special.ndtr(-6.0)  # No resample's threshold strays beyond this tail.
_RARE_CASES = 3
_FEWEST_RESAMPLES = 200
_ROWS_TO_RESAMPLE = 10**8  # In all. With many rows, few resamples are enough for a variance.


class _Near(NamedTuple):
    """The scores that a resample's threshold could be."""

    scale: Scale
    keys: Ints

    def ranks(self, scores: Array) -> Ints:
        """All scores that lie beyond them on the same side are tied."""
        return self.keys.searchsorted(self.scale.keys(scores))


def _keys_within(low: int, high: int, block: Block) -> Ints:
    return block.keys[(block.keys >= low) & (block.keys <= high)]


def _near(sample: SortedCounts, target: Target, prevalence: float | None) -> _Near:
    table = table_at(sample, *target.best(sample, prevalence), prevalence)
    cuts, (first,), (last,) = target.windows(
        sample, target.size(table), np.array([_FAR]), table.prevalence
    )
    low, high = cuts.keys[first], cuts.keys[last]
    numbers = range(sample.range_with(low), sample.range_with(high) + 1)
    return _Near(
        sample.scale, np.concatenate(sample.fold(partial(_keys_within, low, high), numbers))
    )


class _Kinds(NamedTuple):
    """Cases that have the same class, and the same rank under every score, are of one kind."""

    ranks: Array
    """A row for each score."""
    rows: Rows
    """Their keys stand for the ranks and the class."""

    @classmethod
    def of(cls, near: Sequence[_Near], ranks: Array, rows: Rows) -> "_Kinds":
        """Rows of one kind are added up into one, if nothing else tells them apart."""
        keys = np.zeros(len(rows.positive), np.int64)
        for own, n_ranks in zip(ranks, (len(one.keys) + 1 for one in near), strict=True):
            if (int(keys.max()) + 1) * n_ranks >= 2**62:  # Numbering them keeps their order.
                keys = np.unique(keys, return_inverse=True)[1]
            keys = keys * n_ranks + own
        rows = replace(rows, keys=2 * keys + rows.positive)
        columns = [own for own in (rows.weight, rows.keys, rows.cluster) if own is not None]
        index = order(rows.keys) if len(columns) == 1 else np.lexsort(columns)
        differs = np.any([np.diff(own[index]) != 0 for own in columns], axis=0)
        starts = np.flatnonzero(np.append(True, differs))
        frequency = np.add.reduceat(rows.cases()[index], starts)
        return cls(ranks[:, index[starts]], rows.take(index[starts]).having(frequency=frequency))


def _kinds(near: Sequence[_Near], cases: Cases) -> _Kinds:
    ranks = np.array([own.ranks(x) for own, x in zip(near, cases.scores, strict=True)], np.int32)
    no_keys = np.empty(len(cases.positive), np.int64)
    return _Kinds.of(near, ranks, Rows(no_keys, cases.positive, roles=cases.roles))


def _every_kind(cases: Batched, near: Sequence[_Near]) -> _Kinds:
    def within_memory(batches: list[_Kinds]) -> _Kinds:
        kinds = batches[0]
        if len(batches) > 1:
            ranks, rows = zip(*batches, strict=True)
            kinds = _Kinds.of(near, np.concatenate(ranks, axis=1), joined(rows))
        if kinds.rows.size > cases.most_rows:
            raise input_error(
                "needs_memory",
                "A paired comparison at a target resamples every cluster, or every case that has a "
                "weight of its own, and there are too many for memory. Raise "
                "{option.memory_limit}, or measure one score at a time.",
            )
        return kinds

    held: list[_Kinds] = []
    for kinds in cases.each(partial(_kinds, near)):
        held.append(kinds)
        # So that each row is merged rarely.
        if sum(one.rows.size for one in held[1:]) > held[0].rows.size:
            held = [within_memory(held)]
    ranks, rows = within_memory(held)
    return _Kinds(ranks, rows if rows.cluster is None else rows.having(cluster=_by_content(rows)))


def _by_content(rows: Rows) -> Ints:
    """The clusters' numbers, in an order that is the same on every engine, so that draws are too.

    The rows are in order of cluster. Those that are alike may swap places, which changes nothing.
    """
    starts = np.flatnonzero(np.append(True, np.diff(rows.clusters()) != 0))
    words = rows.keys.view(np.uint64) + rows.mass().view(np.uint64) * np.uint64(3)
    numbers = np.add.reduceat(hashed(words), starts).argsort().argsort()
    return np.repeat(numbers, np.diff(starts, append=rows.size))


def _shifts(
    sample: SortedCounts, target: Target, prevalence: float | None, curve: Floats
) -> Floats:
    """`shifts_by_a_rare_case` for the free rate, given the negatives and positives at each cut."""
    sizes, shifts = design_of(sample).tail_sizes(), np.zeros((2, 2))
    value = target.free_rate_of(curve[0], curve[1], prevalence)
    for i, (cases, size) in enumerate(zip((sample.pos, sample.neg), sizes, strict=True)):
        for j, is_last in enumerate((i == 0, i == 1)):  # A positive's worst rank is the last.
            changed = np.column_stack([curve[:, 0], curve, curve[:, -1]])
            # Several cases, since the rate moves in steps and one alone may not move it.
            changed[1 - i, -1 if is_last else 1 :] += _RARE_CASES * cases.mass / size
            moved = target.free_rate_of(changed[0], changed[1], prevalence)
            shifts[i, j] = (moved - value) / _RARE_CASES
    return shifts


def compare_at(
    cases: Batched,
    samples: Sequence[SortedCounts],
    target: Target,
    prevalence: float | None,
    confidence: float,
    rates: Sequence[Estimate] = (),
    most_resamples: int = 1000,
) -> dict[tuple[int, int], Comparison]:
    """`compare_statistic` of `rate_at` for the target's free rate, but quick and repeatable.

    `samples` are the counts of the cases' scores. Every pair is compared, by their positions.
    Give each score's own free rate as `rates`, if they are known already.
    """
    require_comparable(samples)
    own = rates or [
        Point.of(sample, target, prevalence, confidence).rate(target.free_rate)
        for sample in samples
    ]
    ranks, rows = _every_kind(cases, [_near(sample, target, prevalence) for sample in samples])
    # Each rank's negatives and positives, after a pair of zeros for calling nothing.
    slots = 2 * ranks.astype(np.int64) + rows.positive + 2
    sizes = (slots.max(axis=1) | 1) + 1
    starts = np.cumsum(sizes) - sizes
    spans = list(map(slice, starts.tolist(), (starts + sizes).tolist()))
    slots = (slots.T + starts).ravel()  # Every score's slots follow those of the one before.

    def curves(mass: Floats) -> list[Floats]:
        by_rank = np.bincount(slots, mass.repeat(len(spans)), spans[-1].stop)
        return [by_rank[own].reshape(-1, 2).cumsum(axis=0, dtype=np.float64).T for own in spans]

    def resampled_rates(times: Array) -> list[float]:
        called = curves(drawn_mass(rows, times))
        return [target.free_rate_of(fp, tp, prevalence) for fp, tp in called]

    n_resamples = min(max(_ROWS_TO_RESAMPLE // rows.size, _FEWEST_RESAMPLES), most_resamples)
    resampled = resampled_together(rows, resampled_rates, n_resamples, rng=0)
    shifts = [_shifts(samples[0], target, prevalence, curve) for curve in curves(rows.mass())]

    def compared(a: int, b: int) -> Comparison:
        pair = [own[a], own[b]], resampled[[a, b]], [shifts[a], shifts[b]]
        found = from_resamples(target.free_rate, samples[a], *pair, confidence)
        low, high = np.clip([found.difference.low, found.difference.high], -1, 1).tolist()
        difference = replace(found.difference, low=low, high=high)
        return replace(found, difference=difference, n_dropped=samples[a].n_dropped)

    return {pair: compared(*pair) for pair in combinations(range(len(samples)), 2)}

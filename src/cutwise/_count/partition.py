"""Splitting data too large for one sort into parts by score. Files and Spark share this.

A part is small enough to sort in memory, or else it is a single score: a tie may hold any share of
the rows, so it gets a part of its own and is reduced to its totals.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cutwise._base.arrays import Ints
from cutwise._count.ranges import Block, Masses, Range, Rows, Summary
from cutwise._count.scale import Scale
from cutwise._count.sorting import sort_into_ranges

SAMPLED_PER_PART = 200
_KEYS = Scale(np.dtype(np.int64), lower_is_positive=True)  # On this scale, a key is its own score.


def part_ends(sample: Ints, n_parts: int) -> tuple[Ints, set[int]]:
    """The last key of every part but the final one, and the numbers of the parts that are ties."""
    keys, times = np.unique(sample, return_counts=True)
    heavy = keys[times > max(1, len(sample) / (4 * n_parts))]
    quantiles = (
        np.sort(sample)[np.arange(1, n_parts) * len(sample) // n_parts] if len(sample) else sample
    )
    ends = np.unique(np.concatenate([quantiles, heavy, heavy[heavy > np.iinfo(np.int64).min] - 1]))
    return ends, set(np.searchsorted(ends, heavy).tolist())


def sorted_part(rows: Rows) -> Sequence[Range]:
    return sort_into_ranges(rows.keys, _KEYS, rows.positive, rows.frequency, rows.weight)


@dataclass(frozen=True)
class Tie:
    """A range of one score, of which the summary is all there is to know."""

    totals: Summary

    @classmethod
    def of(cls, summaries: Iterable[Summary]) -> "Tie":
        first, _, masses, n_pos, n_neg, pos, neg = zip(*summaries, strict=True)
        extremes = [
            (min(low for low, _ in own), max(high for _, high in own)) for own in (pos, neg)
        ]
        total = Masses(*map(sum, zip(*masses, strict=True)))
        return cls(Summary(first[0], first[0], total, sum(n_pos), sum(n_neg), *extremes))

    def summary(self) -> Summary:
        return self.totals

    def block(self, above: Masses, through: Masses) -> Block:
        pos, neg, pos_sq, neg_sq, tp, fp = np.array([*self.totals.masses, *through[:2]], float)[
            :, None
        ]
        return Block(np.array([self.totals.first]), pos, neg, tp, fp, pos_sq, neg_sq, above)

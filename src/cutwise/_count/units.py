"""Sums by cluster, or by row, on any engine. `additions` says what a unit and a window are."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from cutwise._base.arrays import Floats, Ints
from cutwise._count.beyond_memory.shelves import Shelved
from cutwise._count.ranges import Block, Rows
from cutwise._count.sorted_counts import SortedCounts
from cutwise._count.unit_sums import Addition, Window

T = TypeVar("T")


class Term(NamedTuple):
    """What one sample's rows add, or those in the ranges numbered in `only`."""

    sample: SortedCounts
    kernel: Callable[[Block], Addition]
    only: Iterable[int] | None = None
    coarse: bool = False
    """As in `fold_coarsely`."""


def rows_in(block: Block) -> Rows:
    """For a sample that has units, and so keeps its rows."""
    assert block.rows is not None
    return block.rows


def _additions(term: Term) -> list[Addition]:
    sample, kernel, only, coarse = term
    return (sample.fold_coarsely if coarse else sample.fold)(kernel, only)


def by_unit(
    terms: Iterable[Term], width: int | None, summarise: Callable[[Window], T], n_units: int = 0
) -> list[T]:
    """`summarise` of each window of units. The samples must have been counted together.

    It will ask for the window's `totals` in `width` columns or, with None, for its `filled_cells`.
    Like a kernel, it may run on another machine. Give `n_units` if the first sample lacks some.
    """
    terms = iter(terms)
    first = next(terms)
    terms = chain([first], terms)
    if not isinstance(first.sample.engine, Shelved):
        additions = chain.from_iterable(map(_additions, terms))
        return [summarise(Window(np.arange(n_units or first.sample.rows().n_clusters), additions))]
    jobs = []
    for sample, kernel, only, coarse in terms:
        assert isinstance(sample.engine, Shelved)
        jobs += sample.engine.jobs(kernel, sample.tasks(only, coarse=coarse))
    return first.sample.engine.shelf.regroup(jobs, width, summarise) if jobs else []


def products_of(totals: Floats) -> Floats:
    """For each pair of columns, the sum over units of their product."""
    products: Floats = np.einsum("ik,jk->ij", totals, totals)
    return products


def _products(width: int, window: Window) -> Floats:
    return products_of(window.totals(width))


def sums_of_products(terms: Iterable[Term], width: int) -> Floats:
    """`products_of` all units' totals. Memory does not grow with their number."""
    products: Floats = np.sum(by_unit(terms, width, partial(_products, width)), axis=0)
    return products


def _table(width: int, window: Window) -> tuple[Ints, Floats]:
    totals = window.totals(width)
    is_present = totals.any(axis=0)
    return window.ids[is_present], totals[:, is_present]


def table(term: Term, width: int) -> tuple[Ints, Floats]:
    """The units that have any total, ascending, and a column of totals for each."""
    windows = by_unit([term], width, partial(_table, width))
    if len(windows) < 2:
        return windows[0] if windows else (np.empty(0, np.int64), np.empty((width, 0)))
    ids, totals = zip(*windows, strict=True)
    every_id = np.concatenate(ids)
    ascending = every_id.argsort()
    return every_id[ascending], np.concatenate(totals, axis=1)[:, ascending]


def each_piece(sample: SortedCounts, kernel: Callable[[Block], T]) -> list[T]:
    """As `fold`, for a kernel that needs every row. A large tie has several pieces."""
    if isinstance(sample.engine, Shelved):
        return sample.engine.shelf.visit(sample.engine.jobs(kernel, sample.tasks()))
    return sample.fold(kernel)


def rows_in_turn(sample: SortedCounts, numbers: Iterable[int]) -> Iterator[Rows]:
    """These ranges' rows, a piece at a time. A large tie has several pieces."""
    if isinstance(sample.engine, Shelved):
        return sample.engine.fetch(rows_in, sample.tasks(numbers))
    return iter([sample.rows()])  # In memory, a sample with units is one range.


class ClusterSizes(NamedTuple):
    """How many clusters there are, with a positive, and with a negative."""

    n: int
    n_pos: int
    n_neg: int
    pos_sq: float
    """The sum over clusters of the square of their positives' mass."""
    neg_sq: float


_sizes: WeakKeyDictionary[SortedCounts, ClusterSizes] = WeakKeyDictionary()


def _class_masses(block: Block) -> Addition:
    rows = rows_in(block)
    return Addition(rows.clusters(), ~rows.positive, rows.mass())


def _sizes_in(window: Window) -> Floats:
    masses = window.totals(2)
    holders = np.count_nonzero(masses.any(axis=0)), *np.count_nonzero(masses, axis=1)
    return np.append(holders, products_of(masses).diagonal())


def cluster_sizes(sample: SortedCounts) -> ClusterSizes:
    if sample not in _sizes:
        found = np.sum(by_unit([Term(sample, _class_masses)], 2, _sizes_in), axis=0).tolist()
        n, n_pos, n_neg, pos_sq, neg_sq = found
        _sizes[sample] = ClusterSizes(int(n), int(n_pos), int(n_neg), pos_sq, neg_sq)
    return _sizes[sample]

"""Many classes: which column is which, and that each is the two-class problem it should be."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support import class_scores, summary

import cutwise as cw

NAMES = ["cat", "dog", "fox"]


@pytest.mark.parametrize("design", [None, "frequency", "sample_weight", "cluster"])
@pytest.mark.parametrize("lower", [False, True])
def test_each_class_is_itself_against_the_rest(rng, design, lower):
    y, p = class_scores(rng, 200, range(20))
    more = {"lower_is_positive": lower} | ({design: rng.integers(0, 60, 200)} if design else {})
    counts = cw.tabulate_classes(y, p.round(2), classes=range(20), **more)
    for name, own in list(counts.items()):  # More than stay sorted.
        if own.n_pos > 3:
            assert summary(own) == summary(cw.tabulate(y == name, p[:, name].round(2), **more))


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table, pl.LazyFrame])
def test_named_columns_go_by_name(rng, table):
    y, p = class_scores(rng, 100)
    want = cw.tabulate_classes(y, p)
    backwards = {name: p[:, NAMES.index(name)] for name in NAMES[::-1]}
    flags = {name: (y == name) * 1 for name in ["dog", "cat", "fox"]}
    for truth in y, table(flags):
        found = cw.tabulate_classes(truth, table(backwards))
        assert list(found) == NAMES[::-1]
        assert all(summary(found[name]) == summary(want[name]) for name in NAMES)


def test_many_labels_may_be_sparse(rng):
    flags, p = rng.random((100, 3)) < 0.3, rng.random((100, 3))
    for truth in flags, flags.tolist(), sparse.csr_matrix(flags), sparse.coo_array(flags * 1.0):
        found = cw.tabulate_classes(truth, p, classes=NAMES)
        assert summary(found["fox"]) == summary(cw.tabulate(flags[:, 2], p[:, 2]))


def test_later_changes_to_the_input_change_nothing(rng):
    y, p = class_scores(rng, 100)
    columns, weights = dict(zip(NAMES, p.T.copy(), strict=True)), rng.random(100)
    want = summary(cw.tabulate(y == "dog", p[:, 1], sample_weight=weights.copy()))
    found = [cw.tabulate_classes(y, given, sample_weight=weights) for given in (p, columns)]
    p[:], columns["dog"][:], weights[:] = 0, 0, 1
    assert [summary(one["dog"]) for one in found] == [want, want]


def test_a_row_with_a_gap_leaves_every_class():
    p = [[0.1, 0.9], [np.nan, 0.5], [0.8, 0.2], [0.3, 0.7]]
    with pytest.raises(cw.InputError, match="column for 'a' has 1 missing"):
        cw.tabulate_classes(list("bbaa"), p)
    counts = cw.tabulate_classes(["b", "b", "a", None], p, missing="drop")
    assert [(own.n_pos, own.n_neg, own.n_dropped) for own in counts.values()] == [(1, 1, 2)] * 2


@pytest.mark.parametrize(
    ("y", "p", "more", "message"),
    [
        (["a", "owl"], {"a": [1, 2], "b": [2, 1]}, {}, "label 'owl', with no column"),
        ([0, 1], np.eye(3)[:2], {}, "3 columns, but y_true has 2 labels"),
        ([0, 1], np.eye(2), {"classes": [0, 0]}, "there twice"),
        ([0, 1], np.eye(2), {"classes": [0, 1, 2]}, "there are 3 classes"),
        ([0, 1], [0.2, 0.8], {}, "a column for each class"),
        ([0, 1, 1], np.eye(2), {}, "lengths differ"),
        ([[0, 2], [1, 0]], np.eye(2), {}, "only 1 and 0, but has 2"),
        ({"a": [0, 1], "c": [1, 0]}, {"a": [1, 2], "b": [2, 1]}, {}, "no column for the class 'b'"),
        ([0, 1], sparse.eye(2), {}, "every score counts"),
    ],
)
def test_mistakes_are_named(y, p, more, message):
    with pytest.raises(cw.InputError, match=message):
        cw.tabulate_classes(y, p, **more)


def test_the_top_class_and_its_ties(rng):
    y, p = class_scores(rng, 300)
    p = p.round(1)
    is_right = np.array(NAMES)[p.argmax(axis=1)] == y  # The first of a tie, as the names sort.
    want = summary(cw.tabulate(is_right, p.max(axis=1)))
    assert summary(cw.tabulate_top(y, p)) == want
    assert summary(cw.tabulate_top(y, p[:, ::-1], classes=NAMES[::-1])) == want
    assert cw.tabulate_top(y, -p, lower_is_positive=True).n_pos == is_right.sum()
    assert cw.tabulate_top(["2", "2", "10"], {"10": [0.5] * 3, "2": [0.5] * 3}).n_pos == 2
    for truth, message in (np.eye(2), "one label"), (["a", "review"], "Rename"):
        with pytest.raises(cw.InputError, match=message):
            cw.tabulate_top(truth, np.eye(2))


def test_memory_stays_within_twice_the_scores(rng):
    y, p = rng.integers(150, size=10_000), rng.random((10_000, 150))
    tracemalloc.start()
    try:
        areas = [cw.auc(own).value for own in cw.tabulate_classes(y, p).values()]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(areas) == 150 and peak < 2 * p.nbytes

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as theirs
from support import TIED, binormal, samples

import cutwise as cw
from cutwise import metrics as ours

recent = pytest.mark.skipif(
    "drop_intermediate" not in inspect.signature(theirs.det_curve).parameters,
    reason="this scikit-learn is older than the one that cutwise.metrics follows",
)


def agree(name, *arguments, **options):
    """Both give the same result and warn alike, or both raise ValueError."""
    found = []
    for module in theirs, ours:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                found.append((getattr(module, name)(*arguments, **options), bool(caught)))
            except ValueError:
                found.append((None, None))
    (want, warned), (got, warns) = found
    assert warns == warned
    if want is not None:
        for a, b in zip(*(r if isinstance(r, tuple) else [r] for r in (got, want)), strict=True):
            assert np.shape(a) == np.shape(b)
            np.testing.assert_allclose(a, b, atol=1e-12)


@recent
@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    def shape(module):
        return [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert shape(ours) == shape(theirs)


@recent
@given(samples(TIED, least=1), st.booleans(), st.booleans(), st.randoms())
def test_results(sample, weighted, drop, random):
    weights = [1, 2, *(random.choice([0, 0.5, 3]) for _ in sample[0][2:])] if weighted else None
    for name in ours.__all__:
        agree(
            name,
            *sample,
            sample_weight=weights,
            **({"drop_intermediate": drop} if "curve" in name else {}),
        )
    agree("roc_auc_score", *sample, sample_weight=weights, max_fpr=0.25)


@pytest.mark.parametrize("name", ours.__all__)
@pytest.mark.parametrize(
    "y", [[1, 1, 1], [0, 0, 0], [2, 1, 2], [-1, 1, 1], ["b", "a", "b"], [0.5, 1.5, 0.5], [0, 1, 2]]
)
def test_conventions_on_labels(name, y):
    agree(name, y, np.array([0.1, 0.3, 0.2]))
    if name != "roc_auc_score" and len(set(y)) < 3:
        agree(name, y, [0.1, 0.3, 0.2], pos_label=y[1])


@pytest.mark.parametrize("name", ours.__all__)
def test_large_and_bad_input(rng, name):
    agree(name, *binormal(rng, 30_000, 70_000))
    for bad in np.inf, np.nan:
        agree(name, [0, 1], [0, bad])
    with pytest.raises(cw.InputError, match="negative"):
        getattr(ours, name)([0, 1, 1], [1, 2, 3], sample_weight=[1, 2, -1])

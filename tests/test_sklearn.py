"""`ThresholdClassifier`, alone and among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator
from support import at_most, binormal

import cutwise as cw
from cutwise.sklearn import ThresholdClassifier

SHARED_FAILURES = {"check_classifiers_train": "predict does not cut the probabilities at 0.5"}


def data(rng, n_pos=400, n_neg=600):
    y, x = binormal(rng, n_pos, n_neg, 2)
    return np.column_stack([x, rng.normal(size=len(y))]), y


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    def failures(estimator):
        results = check_estimator(estimator, on_fail=None, on_skip=None)
        return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}

    ours = failures(ThresholdClassifier(LogisticRegression(), cw.Youden(), random_state=0))
    assert {name: error for name, error in ours.items() if name not in SHARED_FAILURES} == {}
    assert set(ours) <= set(failures(TunedThresholdClassifierCV(LogisticRegression())))


@pytest.mark.parametrize(
    ("goal", "held"),
    [(cw.MaxFPR(0.05), (0, 150)), (cw.MaxFNR(0.05), (100, 0)), (cw.Youden(), (100, 150))],
)
def test_only_what_the_goal_needs_is_held_out(rng, goal, held):
    model = ThresholdClassifier(KNeighborsClassifier(25), goal, holdout=0.25).fit(*data(rng))
    assert (model.rule_.sample.n_pos, model.rule_.sample.n_neg) == held
    assert model.estimator_.n_samples_fit_ == 1000 - sum(held)


def test_the_limit_holds_for_a_model_that_overfits(rng):
    broken = []
    for seed in range(100):
        y, x = binormal(rng, 60, 120, 2)
        X = np.column_stack([x, rng.normal(size=(180, 60))])
        model = ThresholdClassifier(LogisticRegression(), cw.MaxFPR(0.1), random_state=seed)
        inner = model.fit(X, y).estimator_
        margin = special.logit(model.rule_.threshold) - inner.intercept_[0]
        broken.append(special.ndtr(-margin / np.linalg.norm(inner.coef_)) > 0.1)
    assert np.mean(broken) <= at_most(0.05, 100)


@pytest.mark.parametrize("inner", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("pos_label", [None, "fraud"])
def test_a_frozen_model_uses_every_row_with_text_labels(rng, inner, pos_label):
    X, y = data(rng)
    labels, positive = np.where(y, "fraud", "honest"), pos_label or "honest"
    frozen = FrozenEstimator(clone(inner).fit(X, labels))
    model = ThresholdClassifier(frozen, cw.MaxFNR(0.05), pos_label=pos_label).fit(X, labels)
    table, called = model.rule_.confusion, model.predict(X) == positive
    assert table.tp + table.fp + table.fn + table.tn == 1000
    assert (table.tp + table.fp, table.tp) == (called.sum(), (labels[called] == positive).sum())
    assert table.fnr < 0.05 and table.fpr < 0.6


def test_pipeline_search_clone_and_pickle(rng):
    X, y = data(rng)
    X, y = pd.DataFrame(X, columns=["a", "b"]), pd.Series(np.where(y, "yes", "no"))
    inner = ThresholdClassifier(LogisticRegression(), cw.MaxFPR(0.1), random_state=0)
    grid = {"thresholdclassifier__goal": [cw.MaxFPR(0.02), cw.MaxFPR(0.15)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), inner), grid, cv=3).fit(X, y)
    best = search.best_estimator_
    assert best[-1].goal == cw.MaxFPR(0.15) and search.best_score_ > 0.8
    for copy in pickle.loads(pickle.dumps(best)), clone(best).fit(X, y):
        assert copy[-1].rule_ == best[-1].rule_
        assert (copy.predict(X) == best.predict(X)).all()


def test_clusters_stay_whole_and_weights_reach_the_threshold(rng):
    X, y = data(rng, 100, 200)
    model = ThresholdClassifier(LogisticRegression(), cw.MaxFPR(0.1), random_state=0)
    rule = model.fit(X.repeat(3, axis=0), y.repeat(3), cluster=np.arange(300).repeat(3)).rule_
    assert (rule.unit, rule.sample.n_clusters, rule.sample.n_neg) == ("cluster", 100, 300)
    assert model.fit(X, y, sample_weight=rng.uniform(1, 2, 300)).rule_.guarantee == "approximate"


def test_too_few_held_out_cases(rng):
    with pytest.raises(cw.UnattainableError, match=r"has 50.*holdout") as caught:
        ThresholdClassifier(LogisticRegression(), cw.MaxFNR(0.05)).fit(*data(rng, 100))
    assert caught.value.needed == 59


def thinned(rng, n=6000):
    """High-scoring negatives are kept 1 time in 4."""
    X, y = data(rng, n // 3, n - n // 3)
    weights = np.where(~y & (X[:, 0] > 0.5), 4.0, 1.0)
    kept = rng.random(n) < 1 / weights
    return X[kept], y[kept], weights[kept]


def test_a_pipeline_steps_weights_reach_the_threshold(rng):
    X, y, weights = thinned(rng)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    fitted = ThresholdClassifier(model, cw.MaxFPR(0.05), random_state=0).fit(
        X, y, logisticregression__sample_weight=weights
    )
    assert fitted.rule_.guarantee == "approximate"
    assert fitted.rule_.sample.n_pos > 0
    assert 0.02 < fitted.predict(rng.normal(size=(100_000, 2))).mean() <= 0.05
    with pytest.raises(cw.InputError, match=r'differ.*weights="training"'):
        fitted.fit(
            X, y, logisticregression__sample_weight=weights, standardscaler__sample_weight=y + 1
        )


def test_weights_are_found_under_a_routing_alias_and_a_constant_is_none(rng):
    X, y, weights = thinned(rng)
    with config_context(enable_metadata_routing=True):
        steps = (
            StandardScaler().set_fit_request(sample_weight=False),
            LogisticRegression().set_fit_request(sample_weight="w"),
        )
        model = ThresholdClassifier(make_pipeline(*steps), cw.MaxFPR(0.05), random_state=0)
        assert model.fit(X, y, w=weights).rule_.guarantee == "approximate"
    model = ThresholdClassifier(make_pipeline(LogisticRegression()), cw.MaxFPR(0.05))
    assert model.fit(X, y, logisticregression__sample_weight=2.0).rule_.guarantee == "exact"


@pytest.mark.parametrize("positive_weight", [9, 10])
def test_weights_that_balance_the_classes_do_not_set_the_prevalence(rng, positive_weight):
    X, y = data(rng, 1000, 9000)
    weights, goal = np.where(y, positive_weight, 1), cw.MinPrecision(0.7, prevalence="sample")
    model = ThresholdClassifier(LogisticRegression(), goal, random_state=0)
    with pytest.raises(cw.InputError, match=r'balance the classes.*weights="training"'):
        model.fit(X, y, sample_weight=weights)
    with pytest.raises(cw.InputError, match="balance the classes"):
        model.fit(X, y, sample_weight=weights * np.linspace(0.8, 1.2, len(y)))
    trained = clone(model).set_params(weights="training").fit(X, y, sample_weight=weights)
    assert trained.rule_.guarantee == "exact"
    assert trained.estimator_.intercept_ > model.fit(X, y).estimator_.intercept_ + 1
    X_new, y_new = data(rng, 10_000, 90_000)
    assert y_new[trained.predict(X_new)].mean() >= 0.7
    for stated in cw.MinPrecision(0.7, prevalence=0.1), cw.MaxFPR(0.05):
        model.set_params(goal=stated).fit(X, y, sample_weight=weights)
        assert model.rule_.guarantee == "exact"


def test_weights_must_have_a_use(rng):
    X, y = data(rng)
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    for weights, message in ("training", "would ignore"), ("both", "must be one of"):
        with pytest.raises(cw.InputError, match=message):
            ThresholdClassifier(frozen, cw.MaxFPR(0.05), weights=weights).fit(
                X, y, sample_weight=y + 1
            )

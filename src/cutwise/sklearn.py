"""A scikit-learn classifier whose threshold meets a cutwise goal."""

import math
from typing import Any, Self

import numpy as np

from cutwise._base import options, text
from cutwise._base.arrays import Array
from cutwise._base.errors import InputError, UnattainableError
from cutwise._base.extras import needs
from cutwise._count.counts import tabulate
from cutwise._decide.choosing import choose_threshold
from cutwise._decide.goal import Goal, checked_goal

with needs("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
    from sklearn.frozen import FrozenEstimator
    from sklearn.utils import _safe_indexing, check_random_state, column_or_1d, get_tags, indexable
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted

__all__ = ["ThresholdClassifier"]


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


def _rows(values: Any, index: Array) -> Any:
    return None if values is None else _safe_indexing(values, index)


class ThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Train a binary classifier, and choose its threshold on cases that it was not trained on.

    The model is not refitted afterwards, since that would void the guarantee. Put any step that
    learns from the labels, or resamples, inside `estimator`.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`, which is the score. A
            `FrozenEstimator` is used as it is, and then all rows go to the threshold.
        goal: Such as `MaxFPR(0.05)`.
        holdout: The share held out of each class that the goal needs. `MaxFPR` needs only negatives
            and `MaxFNR` only positives; all of the other class is used for training.
        random_state: For the split.
        pos_label: The positive class. The default is scikit-learn's: `classes_[1]`.

    Attributes:
        rule_: The `Rule` on the positive class's score.
        estimator_: The fitted classifier.
        classes_: The two labels, sorted.
    """

    def __init__(
        self,
        estimator: Any,
        goal: Goal,
        *,
        holdout: float = 0.5,
        random_state: Any = None,
        pos_label: Any = None,
    ) -> None:
        self.estimator = estimator
        self.goal = goal
        self.holdout = holdout
        self.random_state = random_state
        self.pos_label = pos_label

    def _held_out(self, positive: Array, cluster: Any) -> Array:
        """Which rows are kept for the threshold. A cluster is never split."""
        share = options.share(self.holdout, "holdout")
        random = check_random_state(self.random_state)
        units = (
            np.arange(len(positive))
            if cluster is None
            else np.unique(np.asarray(cluster), return_inverse=True)[1]
        )
        kinds = sum(
            (np.bincount(units, positive == c) > 0) << c for c in map(int, self.goal._classes)
        )
        # The proof at the sample's own prevalence needs a plain random split.
        real_mix = getattr(self.goal, "prevalence", None) == "sample"
        held = np.zeros(units.max() + 1, bool)
        for kind in [None] if real_mix else [1, 2, 3]:
            members = random.permutation(np.flatnonzero(kinds if kind is None else kinds == kind))
            size = min(math.ceil(len(members) * options.decimal(share)), len(members) - 1)
            held[members[:size]] = True
        return np.asarray(held[units])

    def fit(self, X: Any, y: Any, *, cluster: Any = None, **params: Any) -> Self:
        """Fit the classifier and choose the threshold.

        `cluster` marks rows that are not independent. Other parameters go to the classifier's
        `fit`; `sample_weight` among them is also used, as a sampling weight, for the threshold.
        """
        goal, frozen = checked_goal(self.goal), isinstance(self.estimator, FrozenEstimator)
        if y is None:
            raise InputError(
                "ThresholdClassifier requires y to be passed, but the target y is None."
            )
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise InputError(
                f"Only binary classification is supported. The type of the target is {kind}."
            )
        X, y, cluster = indexable(X, column_or_1d(y, warn=True), cluster)
        classes = np.asarray(self.estimator.classes_) if frozen else np.unique(y)
        found = text.listing(map(text.quoted, classes.tolist()))
        if len(classes) != 2 or not np.isin(y, classes).all():
            raise InputError(
                "The classifier needs two classes that cover y, and not one class or more: it has "
                f"{found}."
            )
        if self.pos_label is not None and self.pos_label not in classes.tolist():
            raise InputError(
                f"pos_label is {text.quoted(self.pos_label)}, but the classes are {found}."
            )
        index = 1 if self.pos_label is None else classes.tolist().index(self.pos_label)

        held, estimator = np.arange(len(y)), self.estimator
        if not frozen:
            kept = self._held_out(y == classes[index], cluster)
            held, train = np.flatnonzero(kept), np.flatnonzero(~kept)
            per_row = {
                k: _rows(np.asarray(v), train)
                for k, v in params.items()
                if np.shape(v)[:1] == (len(y),)
            }
            estimator = clone(estimator).fit(_rows(X, train), y[train], **(params | per_row))
        if not len(held):
            raise UnattainableError("There are too few rows to hold any out for the threshold.")
        weights = params.get("sample_weight")
        counts = tabulate(
            y[held],
            _scores(estimator, _rows(X, held), index),
            pos_label=classes[index],
            sample_weight=None if weights is None else np.asarray(weights)[held],
            cluster=None if cluster is None else np.asarray(cluster)[held],
        )
        if weights is not None and not all(
            counts.n_pos if c else counts.n_neg for c in goal._classes
        ):
            raise InputError(
                "No held-out row of a class that the goal needs has a sample_weight above 0."
            )
        try:
            self.rule_ = choose_threshold(counts, goal)
        except UnattainableError as error:
            why = "" if frozen else f" Only held-out rows count: holdout is {self.holdout}."
            raise UnattainableError(
                f"{error}{why}", error.needed, error.best_limit, error.best_confidence
            ) from None
        self.estimator_, self.classes_, self._positive_index = estimator, classes, index
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        return self

    def predict(self, X: Any) -> Array:
        """The label that the rule gives each row."""
        check_is_fitted(self, "rule_")
        called = self.rule_.predict(_scores(self.estimator_, X, self._positive_index))
        return np.asarray(
            self.classes_[np.where(called, self._positive_index, 1 - self._positive_index)]
        )

    @_inner_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The classifier's own probabilities, which the threshold does not change."""
        check_is_fitted(self, "rule_")
        return self.estimator_.predict_proba(X)

    @_inner_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The classifier's own decision function, which the threshold does not change."""
        check_is_fitted(self, "rule_")
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def _scores(estimator: Any, X: Any, index: int) -> Any:
    if get_tags(estimator).input_tags.pairwise:
        raise InputError("A classifier on a precomputed kernel is not supported.")
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)[:, index]
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X) * (1 if index else -1)
    raise InputError(f"{type(estimator).__name__} has neither predict_proba nor decision_function.")

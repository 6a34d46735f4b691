"""Sets of classes, and abstaining, beside MAPIE. Rewrites the tables in docs/classes.md."""

import warnings

import numpy as np
from class_checks import LIMIT, RIGHT_ANSWERS
from class_worlds import UNEQUAL as WORLD
from guarantee_checks import attempt
from mapie.classification import SplitConformalClassifier
from mapie.risk_control import BinaryClassificationController
from sklearn.base import BaseEstimator, ClassifierMixin
from tables import markdown, publish

import cutwise as cw

SAMPLES, SIZES_FOR_ANSWERS = 200, (300, 1000, 12_000)


class Scored(ClassifierMixin, BaseEstimator):
    """A fitted model whose features are its own scores."""

    def fit(self, X, y):
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def _mapies_threshold(sample):
    """Its default score, LAC, is one minus the probability, so all classes share a threshold."""
    model = SplitConformalClassifier(Scored().fit(sample.p, sample.y), 1 - LIMIT, prefit=True)
    _, sets = model.conformalize(sample.p, sample.y).predict_set(sample.p)
    return sample.p[sets[:, :, 0]].min()


def _sets(rng):
    found = {}
    for _ in range(SAMPLES):
        sample = WORLD.draw(rng)
        counts = sample.counts()
        thresholds = {
            name: [rule.threshold for rule in cw.choose_thresholds(counts, goal).values()]
            for name, goal in {
                "`MaxFNR(0.1)`": cw.MaxFNR(LIMIT),
                '`MaxFNR(0.1, "average")`': cw.MaxFNR(LIMIT, "average"),
            }.items()
        }
        thresholds["MAPIE's `SplitConformalClassifier`"] = [_mapies_threshold(sample)] * len(counts)
        for name, own in thresholds.items():
            truth = [WORLD.confusion(k, threshold) for k, threshold in enumerate(own)]
            worst = max(table.fnr for table in truth)
            missed = sum(table.fn for table in truth) / len(WORLD.table[0])
            size = sum(table.alert_rate for table in truth)
            found.setdefault(name, []).append([worst > LIMIT, worst, missed, size])
    yield ["sets", "some class over 10%", "worst class missed", "all cases missed", "mean size"]
    for name, own in found.items():
        broken, worst, missed, size = np.mean(own, axis=0)
        yield [name, f"{broken:.1%}", f"{worst:.1%}", f"{missed:.1%}", f"{size:.2f}"]


def _mapies_answers(y, p):
    def scores(X):
        return np.column_stack([1 - X.max(axis=1), X.max(axis=1)])

    controller = BinaryClassificationController(scores, "precision", RIGHT_ANSWERS, 0.95)
    return controller.calibrate(p, (p.argmax(axis=1) == y).astype(int)).best_predict_param


def _answers(rng):
    yield ["cases", "cutwise: broken", "answered", "MAPIE: broken", "answered"]
    goal = cw.MinPrecision(RIGHT_ANSWERS, prevalence="sample")
    for n in SIZES_FOR_ANSWERS:
        found = []
        for _ in range(SAMPLES):
            y, p, _ = WORLD.draw(rng)
            counts = cw.tabulate_top(y[:n], p[:n], classes=range(p.shape[1]))
            rule = attempt(cw.choose_threshold, counts, goal)
            for threshold in rule and rule.threshold, _mapies_answers(y[:n], p[:n]):
                truth = WORLD.confusion(None, np.inf if threshold is None else threshold)
                found.append([truth.precision < RIGHT_ANSWERS, truth.alert_rate])
        yield [f"{n:,}", *(f"{one:.1%}" for one in np.reshape(found, (SAMPLES, 4)).mean(axis=0))]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, rows in ("sets", _sets), ("answers", _answers):
        publish("classes.md", name, markdown(list(rows(np.random.default_rng(0)))))

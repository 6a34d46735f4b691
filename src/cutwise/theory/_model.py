"""Two known distributions, one for each class."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from cutwise._analyse.confusion import Confusion
from cutwise._analyse.curves import PrecisionRecallCurve, RocCurve
from cutwise._base import options
from cutwise._base.arrays import Array, Floats, Ints, Seed, divide
from cutwise._base.errors import InputError
from cutwise._decide.best_goals import BayesRisk
from cutwise._decide.goal import Goal, checked_goal
from cutwise.theory import _laws
from cutwise.theory._decision import Decision, Solver
from cutwise.theory._laws import Continuous, Discrete, Law, law_of, subdivided
from cutwise.theory._normals import NormalPair, Quadratic, is_multivariate
from cutwise.theory._regions import Space, space_of

_MOST_SAMPLED = 10**9


def _ratio_laws(pair: NormalPair) -> tuple[Law, Law] | tuple[Quadratic, Quadratic]:
    """The log ratio's distribution in each class. With equal covariances it is normal."""
    if pair.negative.a.any():
        return pair.negative, pair.positive
    laws = [
        stats.norm(q.mean, q.sd) if q.sd else stats.randint(0, 1)
        for q in (pair.negative, pair.positive)
    ]
    return law_of(laws[0], "negative"), law_of(laws[1], "positive")


def _name(source: Any) -> str:
    if is_multivariate(source):
        return f"multivariate normal in {source.dim} dimensions"
    if not hasattr(source, "dist"):
        return " ".join(str(getattr(source, "name", source)).split())
    parameters = [*map(str, source.args), *(f"{key}={value}" for key, value in source.kwds.items())]
    return f"{source.dist.name}({', '.join(parameters)})"


class Model:
    """Known distributions of x for the negatives and the positives.

    They may be any SciPy univariate distributions, frozen or of the newer kind, or two multivariate
    normals. Curves, areas and `confusion` treat x itself as the score, with `x >= threshold` called
    positive; `decide` finds the best rule of any shape. For multivariate normals the score is the
    log of p(x | positive) / p(x | negative).
    """

    def __init__(self, negative: Any, positive: Any) -> None:
        self._sources = negative, positive
        self._prevalence: float | None = None
        self._pair: NormalPair | None = None
        self._space: Space | None = None
        self._laws: tuple[Law, Law] | tuple[Quadratic, Quadratic]
        if is_multivariate(negative) != is_multivariate(positive):
            raise InputError("Both distributions must be univariate, or both multivariate normal.")
        if is_multivariate(negative):
            self._pair = NormalPair(negative, positive)
            self._laws = _ratio_laws(self._pair)
        else:
            self._laws = law_of(negative, "negative"), law_of(positive, "positive")
        self._points = np.union1d(self._laws[0].points, self._laws[1].points)

    @property
    def negative(self) -> Any:
        """The negatives' distribution, as given."""
        return self._sources[0]

    @property
    def positive(self) -> Any:
        """The positives' distribution, as given."""
        return self._sources[1]

    def __repr__(self) -> str:
        return f"Model(negative={_name(self.negative)}, positive={_name(self.positive)})"

    def _share(self, prevalence: float | None) -> float:
        if prevalence is None and self._prevalence is None:
            raise InputError(
                "A model has no sample to take the prevalence from: state prevalence=."
            )
        return options.share(self._prevalence if prevalence is None else prevalence, "prevalence")

    def _rates(self, thresholds: Any) -> tuple[Floats, Floats]:
        return self._laws[0].at_least(thresholds), self._laws[1].at_least(thresholds)

    def _precision(self, thresholds: Floats, share: float) -> Floats:
        fpr, tpr = self._rates(thresholds)
        precision: Floats = divide(share * tpr, share * tpr + (1 - share) * fpr)
        return precision

    def _thresholds(self) -> Floats:
        """Falling, without those so far out that they call nobody or everybody."""
        discrete = [law.points for law in self._laws if isinstance(law, Discrete)]
        points = (
            self._points if len(discrete) == 2 else subdivided(self._points, 2 if self._pair else 8)
        )
        if len(discrete) == 1:  # Just past each value, so that its jump is drawn as one.
            points = np.union1d(points, np.nextafter(discrete[0], math.inf))
        fpr, tpr = self._rates(points)
        first = max(0, int(np.count_nonzero(np.minimum(fpr, tpr) > 1 - 1e-15)) - 1)
        return points[first : max(first + 1, np.count_nonzero(np.maximum(fpr, tpr) > 1e-20))][
            ::-1
        ].copy()

    def _by_ratio(self) -> RocCurve:
        """Narrow cells of x, taken in the order of their likelihood ratios."""
        negative, positive = self._laws
        assert not isinstance(negative, Quadratic) and not isinstance(positive, Quadratic)
        if type(negative) is not type(positive):
            return RocCurve(
                np.array([0.0, 0, 1]),
                np.array([0.0, 1, 1]),
                np.array([math.nan, math.inf, -math.inf]),
            )
        edges = subdivided(self._points, 64) if isinstance(negative, Continuous) else self._points
        neg, pos = (law.masses(np.append(edges, math.inf)) for law in (negative, positive))
        seen = np.maximum(neg, pos) > 1e-20
        with np.errstate(divide="ignore"):
            levels, cell = np.unique(
                np.round(np.log(neg[seen]) - np.log(pos[seen]), 10), return_inverse=True
            )
        fpr, tpr = (np.append(0, np.cumsum(np.bincount(cell, mass[seen]))) for mass in (neg, pos))
        return RocCurve(
            fpr / fpr[-1],
            tpr / tpr[-1],
            np.append(math.nan if levels[0] == -math.inf else math.inf, -levels),
        )

    def roc(self, *, likelihood_ratio: bool = False) -> RocCurve:
        """The ROC curve of x or, with `likelihood_ratio`, of the best score: that ratio's log."""
        if options.flag(likelihood_ratio, "likelihood_ratio") and self._pair is None:
            return self._by_ratio()
        thresholds = np.concatenate([[math.inf], self._thresholds(), [-math.inf]])
        fpr, tpr = (
            np.maximum.accumulate(np.append(rate[:-1], 1)) for rate in self._rates(thresholds)
        )
        return RocCurve(fpr, tpr, thresholds)

    def precision_recall(self, prevalence: float | None = None) -> PrecisionRecallCurve:
        """The precision-recall curve at a prevalence."""
        share, curve = self._share(prevalence), self.roc()
        called = share * curve.tpr + (1 - share) * curve.fpr
        at = called > 0
        return PrecisionRecallCurve(
            share * curve.tpr[at] / called[at], curve.tpr[at], curve.thresholds[at], share
        )

    def auc(self, *, likelihood_ratio: bool = False) -> float:
        """The area under `roc()`: the chance that a positive outranks a negative, ties as half."""
        negative, positive = self._laws
        if options.flag(likelihood_ratio, "likelihood_ratio") and self._pair is None:
            curve = self._by_ratio()
            return float(np.trapezoid(curve.tpr, curve.fpr))
        if isinstance(positive, Quadratic):
            assert isinstance(negative, Quadratic)
            return (positive + -negative).tails(0)[1]
        return positive.mean_of(
            lambda x: (negative.below(x) + negative.below(np.nextafter(x, math.inf))) / 2,
            self._points,
        )

    def average_precision(self, prevalence: float | None = None) -> float:
        """The mean, over the positives, of the precision at their scores."""
        share, positive = self._share(prevalence), self._laws[1]
        if isinstance(positive, Quadratic):
            return self._adaptive_area(share)
        return positive.mean_of(
            lambda x: np.nan_to_num(self._precision(x, share), nan=1), self._points
        )

    def _adaptive_area(self, share: float) -> float:
        """Trapezoids on the precision-recall curve, halved until that changes nothing."""

        def at(x: Floats) -> Floats:
            fpr, tpr = self._rates(x)
            odds = np.where(fpr > 0, divide(tpr, fpr), np.exp(np.minimum(x, 700)))
            return np.stack(
                [x, tpr, 1 - (1 - share) / (share * np.minimum(odds, 1e300) + 1 - share)]
            )

        def area(a: Floats, b: Floats) -> Floats:
            strip: Floats = (a[1] - b[1]) * (a[2] + b[2]) / 2
            return strip

        points, total = at(self._points), 0.0
        left, right = points[:, :-1], points[:, 1:]
        while left.size:
            middle = at((left[0] + right[0]) / 2)
            coarse, fine = area(left, right), area(left, middle) + area(middle, right)
            split = (abs(fine - coarse) > 3e-8) | (
                (left[1] - right[1] > 0.01) & (right[0] - left[0] > 1e-9)
            )
            total += float((fine + (fine - coarse) / 3)[~split].sum())
            left = np.hstack([left[:, split], middle[:, split]])
            right = np.hstack([middle[:, split], right[:, split]])
        return total

    def confusion(self, threshold: float, prevalence: float | None = None) -> Confusion:
        """The outcomes of calling `x >= threshold` positive, as shares of all cases."""
        threshold, share = options.real(threshold, "threshold"), self._share(prevalence)
        fpr, tpr = map(float, self._rates(threshold))
        tnr, fnr = (float(law.below(threshold)) for law in self._laws)
        return Confusion(
            tp=share * tpr,
            fp=(1 - share) * fpr,
            fn=share * fnr,
            tn=(1 - share) * tnr,
            prevalence=share,
        )

    def sample(self, n_pos: int, n_neg: int, rng: Seed = None) -> tuple[Ints, Array]:
        """Labels (1 for positive) and values of x, in random order."""
        sizes = (
            options.whole(n_neg, "n_neg", 0, _MOST_SAMPLED),
            options.whole(n_pos, "n_pos", 0, _MOST_SAMPLED),
        )
        random = options.generator(rng)
        shape = () if self._pair is None else (self._pair.dim,)
        drawn = [
            _laws.draw(s, n, random).reshape(n, *shape)
            for s, n in zip(self._sources, sizes, strict=True)
            if n
        ]
        order = random.permutation(sum(sizes))
        return np.repeat([0, 1], sizes)[order], np.concatenate(drawn or [np.empty((0, *shape))])[
            order
        ]

    def decide(self, goal: Goal) -> Decision:
        """The best of all rules for `MaxFPR`, `MaxFNR`, `BayesRisk` or `Youden`.

        Nothing is estimated, so a limit is met exactly and its confidence plays no part.
        """
        if isinstance(checked_goal(goal), BayesRisk) and goal._prevalence is None:
            goal = replace(goal, prevalence=self._share(None))  # type: ignore[type-var]
        optimum = goal._optimum()
        if optimum is None:
            raise InputError(
                "A model decides for MaxFPR, MaxFNR, BayesRisk or Youden, not "
                f"{type(goal).__name__}."
            )
        self._space = self._space or space_of(*self._laws)
        solver = Solver(self._space, goal, None if self._pair is None else self._pair.log_ratio)
        kind, value = optimum
        return (
            solver.at_multiplier(value)
            if kind == "multiplier"
            else solver.at_limit(("fpr", "fnr").index(kind), value)
        )

"""Intervals for the Brier score, observed/expected, and the calibration intercept and slope.

Each figure is, to first order, a weighted mean of one value for each case: its influence.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np
from scipy import special

from cutwise._base.arrays import Bools, Floats, divide, dot
from cutwise._base.estimate import Estimate
from cutwise._base.fields import Fields
from cutwise._base.messages import Message
from cutwise._count.ranges import Block
from cutwise._count.scale import Scale
from cutwise._count.sorted_counts import SortedCounts
from cutwise._design.declared import design_of
from cutwise._design.proportions import Proportion
from cutwise._design.variance import ByClass, Influence

T = TypeVar("T")
Figure: TypeAlias = Literal["observed_expected", "intercept", "slope", "brier"]
FIGURES: tuple[Figure, ...] = get_args(Figure)

_OUTCOMES = np.array([[1.0], [0.0]])
_AMPLE = 100  # Cases of each class (Vergouwe et al. 2005). With fewer, misfit goes unseen.
_MISFIT_Z = 1.645  # One-sided, at 5%.
_STEPS = np.sinh(np.linspace(-3.5, 3.5, 57))  # From the intercept, in standard errors.
_NEARLY_LINEAR = 0.05  # A standard error in log-odds over which the logistic curve hardly bends.
_MISFIT = Message(
    "sandwich_variance",
    "The outcomes vary more than a logistic curve allows, so the interval is wider than Wald's.",
)


class Precision(NamedTuple):
    """What the intervals need of the sample. It is pickled as a dict."""

    variances: dict[str, float]
    unit: float
    """The share of all cases that one more case, or cluster, would add."""
    df: float
    has_stated_prevalence: bool
    misfits: list[str]
    notes: list[str]
    scores: list[float]
    """The intercept's score statistic at each of `_STEPS`. Empty where Wald's interval serves."""
    is_plain: bool = False


class _Scores(NamedTuple):
    """A block's probabilities. Arrays with two rows have the positives' and the negatives'."""

    p: Floats
    mass: Floats
    """Weighted to have a total of 1 at the prevalence."""

    @property
    def is_inner(self) -> Bools:
        """A right 0 or 1 tells nothing of either coefficient."""
        return (self.p > 0) & (self.p < 1)

    @property
    def logits(self) -> Floats:
        logits: Floats = special.logit(np.where(self.is_inner, self.p, 0.5))
        return logits


_Values: TypeAlias = Callable[[_Scores], Floats]
"""A value for a positive and for a negative at each score."""


def _on_scores(scale: Scale, factors: Floats, kernel: Callable[[_Scores], T], block: Block) -> T:
    p = scale.scores(block.keys).astype(np.float64)
    return kernel(_Scores(p, np.array([block.pos, block.neg]) * factors[:, None]))


def _as_rows(values: _Values, scores: _Scores) -> tuple[Floats, Floats]:
    u, v = np.broadcast_to(values(scores), scores.mass.shape)
    return u, v


class _Fit(NamedTuple):
    """A logistic curve, and the feature whose coefficient is in question."""

    constant: float
    slope: float
    centre: float | None = None
    """For the slope: the feature is the logit less this. For the intercept it is 1."""
    information: float = 1.0

    def fitted(self, scores: _Scores) -> Floats:
        curve = special.expit(self.constant + self.slope * scores.logits)
        return np.where(scores.is_inner, curve, scores.p)

    def lever(self, scores: _Scores) -> Floats:
        feature = np.ones(len(scores.p)) if self.centre is None else scores.logits - self.centre
        return feature / self.information

    def curvatures(self, scores: _Scores) -> list[float]:
        """The sums of p(1 - p) times the lever's powers 0, 1 and 2."""
        fitted, lever = self.fitted(scores), self.lever(scores)
        weights = scores.mass.sum(axis=0) * fitted * (1 - fitted)
        return [weights.sum(), dot(weights, lever), dot(weights, lever**2)]

    def influence(self, scores: _Scores) -> Floats:
        influence: Floats = self.lever(scores) * (_OUTCOMES - self.fitted(scores))
        return influence

    def jackknifed(self, weight: float, n: int, scores: _Scores) -> Floats:
        """Over one less the leverage, for MacKinnon and White's (1985) HC3."""
        fitted, spread = self.fitted(scores), self.lever(scores) ** 2 * self.information
        leverage = fitted * (1 - fitted) * (1 / weight + spread) / n
        influence: Floats = self.influence(scores) / (1 - np.minimum(leverage, 0.99))
        return influence

    def excess(self, scores: _Scores) -> Floats:
        fitted = self.fitted(scores)
        excess: Floats = self.influence(scores) ** 2 - self.lever(scores) ** 2 * fitted * (
            1 - fitted
        )
        return excess

    def by_model(self, scores: _Scores) -> Floats:
        """Each class's sums of influence and of its square, if the fitted chances were true."""
        fitted, own = self.fitted(scores), self.influence(scores)
        mass = scores.mass.sum(axis=0) * np.array([fitted, 1 - fitted])
        return np.array([(mass * own).sum(axis=1), (mass * own**2).sum(axis=1)])

    def greatest_move(self, units: Floats, scores: _Scores) -> float:
        moves = abs(self.influence(scores)) * units[:, None]
        return float(moves[:, self.fitted(scores) % 1 > 0].max(initial=0))

    def shifts(self, steps: Floats, scores: _Scores) -> list[float]:
        """How far the expected share moves with each step in the constant."""
        mass, logits = scores.mass.sum(axis=0) * scores.is_inner, scores.logits + self.constant
        fitted = special.expit(logits)
        return [dot(mass, special.expit(logits + step) - fitted) for step in steps]


class _Cases:
    """The sample, at the prevalence."""

    def __init__(self, sample: SortedCounts, stated: float | None) -> None:
        self.sample, self.design, self.is_stated = sample, design_of(sample), stated is not None
        share, sizes = stated or sample.prevalence, self.design.absent_sizes()
        self.shares = np.array([share, 1 - share])
        self.units = self.shares / sizes
        factors = self.shares / [sample.pos.mass, sample.neg.mass]
        self._on_scores = partial(_on_scores, sample.scale, factors)
        self.is_plain = self.design.is_exact(across_classes=True) and stated is None
        self.is_ample = self.is_plain and min(sizes) >= _AMPLE

    def fold(self, kernel: Callable[[_Scores], T]) -> list[T]:
        return self.sample.fold(partial(self._on_scores, kernel))

    def total(self, kernel: Callable[[_Scores], Floats | list[float]]) -> Floats:
        sums: Floats = np.array(self.fold(kernel)).sum(axis=0)
        return sums

    def variance(self, values: _Values) -> float:
        """The sandwich. A stated prevalence fixes each class's mass, so each is centred apart."""
        influence = Influence.of(self.sample, partial(self._on_scores, partial(_as_rows, values)))
        centres = influence.means(self.sample)
        if not self.is_stated:
            centres = ByClass(*[float(self.shares @ centres)] * 2)
        squares = float(self.shares @ self.design.products(influence, centres) @ self.shares)
        return self.design.corrected(squares)

    def of_coefficient(self, fit: _Fit) -> tuple[float, bool]:
        """A coefficient's variance, and whether the outcomes say that the model's is too low."""
        if fit.centre is not None:  # Centred on the model's other term.
            weight, total, _ = self.total(fit.curvatures)
            fit = fit._replace(centre=total / weight)
        fit = fit._replace(information=self.total(fit.curvatures)[2])
        sandwich = self.variance(fit.influence)

        # What that would be if each case were positive with its fitted chance: for plain cases,
        # the inverse of the information.
        totals, squares = self.total(fit.by_model)
        by_model = float(self.units @ (squares - self.is_stated * totals**2 / self.shares))
        if self.is_plain and not self.is_ample and fit.centre is not None:
            return max(
                by_model, self.variance(partial(fit.jackknifed, weight, self.sample.n))
            ), False
        if not self.is_ample:  # With one more case, of the kind that would move it most.
            move = max(self.fold(partial(fit.greatest_move, self.units)))
            return max(by_model, sandwich) + move**2, False

        # White's (1982) information matrix test: the two differ by the mean of the excess, over n.
        std_error = math.sqrt(self.variance(fit.excess)) / self.sample.n
        misfit = sandwich - by_model > _MISFIT_Z * std_error + 1e-9 * by_model
        return sandwich if misfit else by_model, misfit

    def score_statistics(self, fit: _Fit, std_error: float) -> list[float]:
        """How far the expected share moves with the intercept, in the observed share's errors.

        Wald's interval takes that to be a straight line, which it is not if the predictions lie far
        apart.
        """
        scale = std_error * self.total(fit.curvatures)[0]
        moves: list[float] = (self.total(partial(fit.shifts, _STEPS * std_error)) / scale).tolist()
        return moves


def _squared_error(scores: _Scores) -> Floats:
    errors: Floats = (_OUTCOMES - scores.p) ** 2
    return errors


def _prediction(scores: _Scores) -> Floats:
    return scores.p


def _observed_share(observed: float, expected: float, scores: _Scores) -> Floats:
    """The influence on O / (O + E), whose odds are the ratio."""
    influence: Floats = (_OUTCOMES * expected - scores.p * observed) / (observed + expected) ** 2
    return influence


def precision_of(
    sample: SortedCounts,
    stated: float | None,
    expected: float,
    intercept: float,
    line: tuple[float, float],
) -> Fields:
    """`intercept` is that with the slope held at 1, and `line` both terms of the free fit."""
    cases = _Cases(sample, stated)
    variances = {
        "brier": cases.variance(_squared_error),
        "expected": cases.variance(_prediction),
        "observed_share": cases.variance(partial(_observed_share, cases.shares[0], expected)),
    }
    fits, misfits = {"intercept": _Fit(intercept, 1.0), "slope": _Fit(*line, centre=0.0)}, []
    for name, fit in fits.items():
        variances[name] = math.nan
        if math.isfinite(fit.constant) and math.isfinite(fit.slope):
            variances[name], misfit = cases.of_coefficient(fit)
            if misfit:
                misfits.append(name)
    design = cases.design
    df = math.inf if cases.is_ample else max(min(design.effective_sizes()) - 1, 1)
    notes = list(design.interval_notes())
    scores, std_error = [], math.sqrt(variances["intercept"])
    if not cases.is_ample and std_error > _NEARLY_LINEAR:
        scores = cases.score_statistics(fits["intercept"], std_error)
    unit = float(cases.units.max())
    return Precision(
        variances, unit, df, cases.is_stated, misfits, notes, scores, cases.is_plain
    )._asdict()


def _beta_limits(mean: float, variance: float, unit: float, tail: float) -> tuple[float, float]:
    share = Proportion.of_mean(mean, variance, unit)
    return float(share.lower(tail)), float(share.upper(tail))


def _of_ratio(
    known: Precision, observed: float, expected: float, tail: float
) -> tuple[float, float, float]:
    if known.has_stated_prevalence:  # Only the expected share is uncertain.
        variance = known.variances["expected"]
        low, high = _beta_limits(expected, variance, known.unit, tail)
        std_error = divide(observed * math.sqrt(variance), expected**2)
        return float(divide(observed, high)), float(divide(observed, low)), float(std_error)
    total, variance = observed + expected, known.variances["observed_share"]
    low, high = _beta_limits(observed / total, variance, known.unit / total, tail)
    std_error = divide(math.sqrt(variance), (expected / total) ** 2)
    return low / (1 - low), float(divide(high, 1 - high)), float(std_error)


def interval(
    known: Precision, name: Figure, value: float, shares: tuple[float, float], confidence: float
) -> Estimate:
    """`shares` are the observed and the expected share of positives."""
    tail, notes = (1 - confidence) / 2, tuple(known.notes)
    if name == "observed_expected":
        return Estimate(value, *_of_ratio(known, *shares, tail), "beta", confidence, notes)
    variance = known.variances[name]
    std_error = math.sqrt(variance)
    if name == "brier":  # The added case is wholly wrong: the sample may lack such a one.
        low, high = _beta_limits(value, variance, known.unit, tail)
        return Estimate(value, low, high, std_error, "beta", confidence, notes)
    t = -float(special.stdtrit(math.inf if name == "slope" and known.is_plain else known.df, tail))
    below, above = -t, t
    if name == "intercept" and known.scores:
        by_score = np.interp([-t, t], known.scores, _STEPS, left=-math.inf, right=math.inf)
        below, above = min(below, float(by_score[0])), max(above, float(by_score[1]))
    if name in known.misfits:
        notes += (_MISFIT,)
    low, high = value + below * std_error, value + above * std_error
    return Estimate(value, low, high, std_error, "wald", confidence, notes)

"""A rate at the threshold that meets a target, such as the sensitivity at 90% specificity.

Two things are uncertain: which cut the true threshold makes, and the rate there. The Bayesian
bootstrap (Rubin 1981) draws both at once. It cannot see a kind of case that the sample lacks, so
half a case of each class is added at its worst rank for one limit, and at its best for the other:
the imprecise Dirichlet process of Benavoli, Mangili, Ruggeri and Zaffalon (2015).

The rate jumps at a large tie, where the bootstrap is not valid: with the tie's edge just on the
target, a 95% interval would cover about 90%. So the interval also holds that of each side of such
a tie on which the true threshold could lie.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse.rates.confusion import Confusion
from cutwise._analyse.rates.targets import Target, table_at
from cutwise._base import options, rates, text
from cutwise._base.arrays import Bools, Floats, Ints
from cutwise._base.estimate import Estimate, brief
from cutwise._base.messages import Message
from cutwise._base.options import Prevalence
from cutwise._base.rates import FN, FP, TN, TP, Cells
from cutwise._count.counts import ScoreCounts, sorted_counts_of, takes_counts
from cutwise._count.sorted_counts import SortedCounts
from cutwise._design.declared import design_of

DRAWS = 4000
_PRIOR = 0.5  # Cases of each class.

_RANGES = {"mcc": (-1.0, 1.0)} | dict.fromkeys(
    ["lr_positive", "lr_negative", "odds_ratio", "lift"], (0.0, math.inf)
)
"""Any other rate runs from 0 to 1."""


class _Drawn(NamedTuple):
    cells: Cells
    is_worst: bool
    calls_none: Bools
    calls_all: Bools
    """Of the sample's own cases."""
    side: Ints
    """How many large ties the draw's cut calls."""

    def parts(self, tail: float) -> list[Bools]:
        """All the draws, and then those on each plausible side of a large tie."""
        shares = np.bincount(self.side) / DRAWS
        plausible = np.flatnonzero((shares > tail) & (shares < 1))
        return [np.ones(DRAWS, np.bool_), *(self.side == one for one in plausible)]


def _drawn(
    target: Target, cases: Floats, prevalence: Floats, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Each draw's TPR and FPR at its own cut for the target, and that cut's position.

    `cases` has the positives and the negatives that each cut calls, from none to all. A draw weighs
    them by a Dirichlet distribution. The part of a stretch's weight that lies before its middle
    cut has a beta law, so each draw is made only where a bisection needs it.
    """
    before, after = np.zeros(DRAWS, np.int64), np.full(DRAWS, cases.shape[1] - 1)
    at_before, at_after = np.zeros((2, DRAWS)), np.ones((2, DRAWS))
    part = target.positives_part(prevalence)
    while (after - before > 1).any():
        middle = (before + after) // 2
        called = cases.take([before, middle, after], axis=1)
        first = rng.standard_gamma(called[:, 1] - called[:, 0])
        second = rng.standard_gamma(called[:, 2] - called[:, 1])
        at_middle = at_before + (at_after - at_before) * first / np.maximum(first + second, 1e-300)
        is_past = part * at_middle[0] + (1 - part) * at_middle[1] > target.share
        before, at_before = (
            np.where(is_past, before, middle),
            np.where(is_past, at_before, at_middle),
        )
        after, at_after = np.where(is_past, middle, after), np.where(is_past, at_middle, at_after)
    return (at_after, after) if target.is_floor else (at_before, before)


def _large_ties(target: Target, rates_called: Floats, table: Confusion, prevalence: float) -> Ints:
    """The cuts after which a tie moves the target's share by more than its standard error."""
    part, n = target.positives_part(prevalence), target.size(table)
    tied = n * np.diff(part * rates_called[0] + (1 - part) * rates_called[1])
    std_error = math.sqrt(n * target.share * (1 - target.share))
    return np.flatnonzero((tied > std_error) & (tied.round() > 1))


def _worst_and_best(
    sample: SortedCounts, target: Target, table: Confusion, tail: float
) -> list[_Drawn]:
    cuts, rng = target.nearby(sample, table), np.random.default_rng(0)
    # With weights or clusters, each class counts as the plain cases that it is worth here.
    m, n = (table._proportion(name).effective_n for name in ("sensitivity", "specificity"))
    rates_called = np.array([cuts.tp / sample.pos.mass, cuts.fp / sample.neg.mass])
    called = rates_called * [[m], [n]]
    prevalence = np.full(DRAWS, table.prevalence or sample.prevalence)
    ties = _large_ties(target, rates_called, table, prevalence[0])
    shares = [prevalence]
    if table.prevalence is None:
        positives = table._counted._table().proportion(TP + FN, FP + TN)
        size = positives.effective_n
        prevalence = rng.beta(size * prevalence + _PRIOR, size * (1 - prevalence) + _PRIOR)
        shares = [prevalence]
        if not design_of(sample).is_exact(across_classes=False):
            # A few heavy cases can move the prevalence and the cut together, so it gets its limits.
            shares = [positives.lower(tail), positives.upper(tail)]
    found = []
    for is_worst in True, False:
        on_top = np.array([[not is_worst], [is_worst]]) * _PRIOR  # The other is at the bottom.
        cases = np.column_stack([np.zeros(2), called + on_top, called[:, -1] + _PRIOR])
        (tpr, fpr), at = _drawn(target, np.maximum.accumulate(cases, axis=1), prevalence, rng)
        cells = Cells(*np.clip([tpr, fpr, 1 - tpr, 1 - fpr], 0, 1))
        cut = at - 1  # Among `cuts`, which lack the first column of `cases`.
        where = cut <= 0, cut >= len(cuts.keys) - 1, ties.searchsorted(cut)
        found += [_Drawn(cells.at(own), is_worst, *where) for own in shares]
    return found


class Point(NamedTuple):
    """The best cut that meets a target, with what the intervals there need."""

    target: Target
    cut: int
    table: Confusion
    draws: list[_Drawn]
    confidence: float

    @classmethod
    def of(
        cls, sample: SortedCounts, target: Target, prevalence: float | None, confidence: float
    ) -> "Point":
        sample.require("a rate at a target")
        cuts, i = target.best(sample, prevalence)
        table = table_at(sample, cuts, i, prevalence)
        draws = _worst_and_best(sample, target, table, (1 - confidence) / 2)
        return cls(target, cuts.keys[i], table, draws, confidence)

    @property
    def is_unbounded(self) -> bool:
        """Whether the true threshold may lie beyond all the scores, where the free rate is 0."""
        worst = self.draws[0]
        is_beyond = worst.calls_all if self.target.is_floor else worst.calls_none
        return bool(is_beyond.mean() > (1 - self.confidence) / 2)

    def _note(self) -> Message:
        target, at_fixed = (
            self.target,
            self.table.interval(self.target.free_rate, confidence=self.confidence),
        )
        return Message(
            "threshold_unbounded",
            "The sample cannot show that any cut-off truly has {target}, short of calling {whom} "
            "positive. So the interval of the {rate} reaches 0. If this cut-off had been set "
            "beforehand, its {rate} would be {fixed}.",
            target=text.with_article(target.describe().replace(" at ", " of at ")),
            whom="everyone" if target.is_floor else "nobody",
            rate=target.free_rate,
            fixed=brief(at_fixed, percent=True),
        )

    def rate(self, name: str) -> Estimate:
        value, rate = getattr(self.table, name), rates.RATES[name]
        if self.target.fixes(name) or math.isnan(value):
            return self.table.interval(name, confidence=self.confidence)
        tail, ends = (1 - self.confidence) / 2, [value]
        # A cut that makes no positive call has no precision, and one that makes only those no NPV.
        lacks_none, lacks_all = np.isnan(rate(Cells(*np.array([[0.0, 1], [0, 1], [1, 0], [1, 0]]))))
        for draws in self.draws:
            values = np.asarray(rate(draws.cells))
            if np.isnan(values).mean() > tail:
                ends += _RANGES.get(name, (0.0, 1.0))
            # The worst half case alone is no category of the score, so it has no such rate either.
            is_undefined = lacks_none & draws.calls_none | lacks_all & draws.calls_all
            has_rate = ~(np.isnan(values) | is_undefined & draws.is_worst)
            for part in draws.parts(tail):
                if len(own := values[part & has_rate]):
                    ends += np.quantile(own, [tail, 1 - tail], method="inverted_cdf").tolist()
        if self.table._has_unknown_cases:
            at_fixed = self.table.interval(name, confidence=self.confidence)
            ends += at_fixed.low, at_fixed.high
        low, high = min(ends), max(ends)
        std_error = (high - low) / (-2 * float(special.ndtri(tail)))
        notes = (
            *self.table.interval(self.target.free_rate).notes,
            *[self._note()] * self.is_unbounded,
        )
        return Estimate(value, low, high, std_error, "imprecise-dirichlet", self.confidence, notes)


@takes_counts
def rate_at(
    counts: ScoreCounts,
    name: str,
    *,
    fpr: float | None = None,
    specificity: float | None = None,
    sensitivity: float | None = None,
    alert_rate: float | None = None,
    prevalence: Prevalence = None,
    confidence: float = 0.95,
) -> Estimate:
    """A rate at the best threshold that meets one target, such as sensitivity at 90% specificity.

    Parameters
    ----------
    counts : ScoreCounts
        From `tabulate`, with both classes.
    name : str
        Any rate of a `Confusion`, such as "sensitivity" or "ppv".
    fpr, specificity : float, optional
        The most that the false positive rate may be on the sample, or the least specificity.
    sensitivity : float, optional
        The least sensitivity on the sample.
    alert_rate : float, optional
        The greatest share of all cases that may be called positive.
    prevalence : float or "sample", optional
        The share of positives that predictive values and the alert rate are for. The default is
        the sample's.
    confidence : float, default 0.95
        The level of the two-sided interval.

    Returns
    -------
    Estimate
        The rate at a real threshold, never interpolated. The interval is for the rate at the
        population's own best threshold.

    Notes
    -----
    The threshold is itself estimated, so a binomial interval there covers too rarely [1]_. This
    one is from 4,000 draws of the imprecise Dirichlet process [2]_, always with the same seed. It
    assumes nothing about the scores. Where the true threshold could lie on either side of a large
    tie, it holds the interval of each side. The target's own rate gets its ordinary interval.

    The threshold meets the target on this sample alone. For one that meets it on new cases, use
    `choose_threshold`.

    References
    ----------
    .. [1] Linnet (1987). Comparison of quantitative diagnostic tests: type I error, power, and
       sample size. Statistics in Medicine 6, 147-158.
    .. [2] Benavoli, Mangili, Ruggeri and Zaffalon (2015). Imprecise Dirichlet process with
       application to the hypothesis test on the probability that X ≤ Y. Journal of Statistical
       Theory and Practice 9, 658-684.

    Examples
    --------
    >>> import cutwise as cw
    >>> counts = cw.tabulate([0] * 100 + [1] * 100, [*range(100), *range(60, 160)])
    >>> f"{cw.rate_at(counts, 'sensitivity', specificity=0.9):.2f}"
    '0.70 (0.58 to 0.80)'
    """
    sample, name = sorted_counts_of(counts), options.choice(name, "name", rates.RATES)
    target = Target.the_one_of(
        fpr=fpr, specificity=specificity, sensitivity=sensitivity, alert_rate=alert_rate
    )
    confidence = options.share(confidence, "confidence")
    return Point.of(sample, target, options.prevalence(prevalence), confidence).rate(name)

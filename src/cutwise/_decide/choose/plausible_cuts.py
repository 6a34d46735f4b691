"""Which cuts could be the population's best for a goal: a confidence set, by inverting a test.

A best cut settles only as the cube root of the sample size, and the bootstrap is inconsistent for
such estimates (Abrevaya and Huang 2005). So each cut is tested, and kept unless it is rejected.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse.rates.targets import Target, table_at
from cutwise._base import options
from cutwise._base.arrays import Array, Bools, Floats
from cutwise._base.rates import PROPORTIONS, Cells
from cutwise._base.solve import last_whole
from cutwise._count.cuts import every_cut
from cutwise._count.scale import NOTHING
from cutwise._count.sorted_counts import SortedCounts
from cutwise._decide.goals.best import EqualError
from cutwise._decide.goals.goal import Goal, limit_of, terms_of
from cutwise._design.declared import design_of
from cutwise._design.limit import ERROR_SHARE, Limit
from cutwise._design.proportions import Proportion

_SLOPE_STEP = 1e-4  # Of a case, for numerical derivatives.


class Candidates(NamedTuple):
    """Every cut, from calling nothing, with the plain cases of each class that it is worth."""

    sample: SortedCounts
    keys: Array
    tp: Floats
    fp: Floats
    n_pos: float
    n_neg: float

    @classmethod
    def of(cls, sample: SortedCounts) -> "Candidates":
        keys, tp, fp = every_cut(sample)
        m, n = design_of(sample).absent_sizes()
        tp, fp = np.append(0, tp) / sample.pos.mass * m, np.append(0, fp) / sample.neg.mass * n
        return cls(sample, np.array([NOTHING, *keys.tolist()], object), tp, fp, m, n)

    def cells(self, tp: Floats, fp: Floats) -> Cells:
        """Back in the sample's own masses."""
        pos, neg = self.sample.pos.mass, self.sample.neg.mass
        tpr, fpr = tp / self.n_pos, fp / self.n_neg
        return Cells(pos * tpr, neg * fpr, pos * (1 - tpr), neg * (1 - fpr))

    def limits(self, tail: float) -> tuple[Floats, Floats, Floats, Floats]:
        """The least and greatest true tp at each cut, and then the same of fp."""
        found = []
        for called, n in (self.tp, self.n_pos), (self.fp, self.n_neg):
            distinct, back = np.unique(np.minimum(called, n), return_inverse=True)
            share = Proportion.of_counts(distinct, n - distinct)
            found += [n * share.lower(tail)[back], n * share.upper(tail)[back]]
        return found[0], found[1], found[2], found[3]


def _critical_value(tail: float) -> float:
    """Of the limit law of Banerjee and Wellner's statistic. Their tables give 2.27 for 95%.

    A gamma distribution fits that law closely, and gives their 1.60 and 3.84 for 90% and 99% to 1%.
    """
    return float(2.27 * special.gammainccinv(0.54, 2 * tail) / special.gammainccinv(0.54, 0.05))


def _log_likelihood(pos: Floats, neg: Floats, least: float = 0, most: float = 1) -> float:
    """Of the best risks that fall along the cuts, and lie between those bounds."""
    from scipy.optimize import isotonic_regression  # Slow to import, and rarely needed.

    if not len(pos):
        return 0.0
    fit = isotonic_regression(pos / (pos + neg), weights=pos + neg, increasing=False)
    risk, starts = np.clip(fit.x[fit.blocks[:-1]], least, most), fit.blocks[:-1]
    pos, neg = np.add.reduceat(pos, starts), np.add.reduceat(neg, starts)
    return float(np.sum(special.xlogy(pos, risk) + special.xlog1py(neg, -risk)))


def near_the_least_loss(cuts: Candidates, loss: Callable[[Cells], Floats], tail: float) -> Bools:
    """The likelihood-ratio set of Banerjee and Wellner (2001), for a risk that is monotone.

    The best cut is where the risk crosses a level. Each cut is tested by comparing the isotonic
    regression with the one that has to cross that level there.
    """
    best = int(np.argmin(loss(cuts.cells(cuts.tp, cuts.fp))))
    # Calling more cases pays just when more than this share of them are positive. The F-measure's
    # share depends on its own value, so it is also found a standard error better, and worse.
    called, sizes = np.array([cuts.tp[best], cuts.fp[best]]), np.array([cuts.n_pos, cuts.n_neg])
    errors = np.sqrt(called * abs(1 - called / sizes)) * [1, -1]
    tables = np.clip([called, called + errors, called - errors], 0, sizes).T
    here, with_a_hit, with_an_alarm = (
        loss(cuts.cells(*(tables + _SLOPE_STEP * np.array(step)[:, None])))
        for step in ([0, 0], [1, 0], [0, 1])
    )
    gain, cost = np.maximum(here - with_a_hit, 0), np.maximum(with_an_alarm - here, 0)
    if not (gain + cost).all():  # The loss is flat here, so nothing tells the cuts apart.
        return np.ones(len(cuts.keys), bool)
    even, pos, neg = cost / (gain + cost), np.diff(cuts.tp), np.diff(cuts.fp)
    free, critical = _log_likelihood(pos, neg), _critical_value(tail)

    def is_kept(level: float, at: int) -> bool:
        above = _log_likelihood(pos[:at], neg[:at], least=level)
        return 2 * (free - above - _log_likelihood(pos[at:], neg[at:], most=level)) <= critical

    # The statistic grows away from the best cut.
    position = np.arange(len(cuts.keys))
    first = last_whole(partial(is_kept, even.max()), best, -1)
    last = last_whole(partial(is_kept, even.min()), best, len(position))
    kept: Bools = (position >= first) & (position <= last)
    return kept


def between(surely_before: Bools, surely_beyond: Bools) -> Bools:
    """From the last cut that is surely before some point to the first after all that may be."""
    position = np.arange(len(surely_before))
    first = position[surely_before].max(initial=0)
    last = position[~surely_beyond].max(initial=0) + 1
    within: Bools = (position >= first) & (position <= last)
    return within


def near_equal_errors(cuts: Candidates, tail: float) -> Bools:
    """The cuts round the point where FPR - FNR is 0, by each rate's own limits (MOVER)."""
    tp_low, tp_high, fp_low, fp_high = cuts.limits(tail)
    gap = cuts.fp / cuts.n_neg + cuts.tp / cuts.n_pos - 1
    up = np.hypot((tp_high - cuts.tp) / cuts.n_pos, (fp_high - cuts.fp) / cuts.n_neg)
    down = np.hypot((cuts.tp - tp_low) / cuts.n_pos, (cuts.fp - fp_low) / cuts.n_neg)
    # The true gap is nearest 0 at one of the two cuts round its change of sign.
    before, beyond = gap + up < 0, gap - down > 0
    within = between(before, beyond)
    first, last = np.flatnonzero(within)[[0, -1]]
    furthest = np.maximum(gap + up, down - gap)
    for end, nearest in (first, -gap - up), (last, gap - down):  # A tie may put one far off.
        within[end] = nearest[end] <= furthest.min()
    return within


def _round_a_quantile(cuts: Candidates, limit: Limit, tail: float) -> Bools:
    """The order-statistic interval for the quantile at which a monotone limit is just met."""
    sample, prevalence = cuts.sample, limit.prevalence
    if limit.ratio == ERROR_SHARE:  # It is a limit on the FPR, at the sample's prevalence.
        most = min(limit.value / (1 - sample.prevalence), 0.999)
        target, n = Target("fpr", most), max(1, int(cuts.n_neg * (1 - most)))
    elif limit.ratio.of_class is None:
        target = Target("alert_rate", limit.value)
        n = target.size(table_at(sample, *target.best(sample, prevalence), prevalence))
    elif limit.ratio.of_class:
        target, n = Target("sensitivity", options.complement(limit.value)), max(1, int(cuts.n_pos))
    else:
        target, n = Target("fpr", limit.value), max(1, int(cuts.n_neg))
    ends, (first,), (last,) = target.windows(sample, n, np.array([tail]), prevalence)
    within: Bools = (cuts.keys >= ends.keys[first]) & (cuts.keys <= ends.keys[last])
    return within


def _round_a_floor(cuts: Candidates, limit: Limit, tail: float) -> Bools:
    """From the furthest cut that surely meets the floor to the furthest that may."""
    tp_low, tp_high, fp_low, fp_high = cuts.limits(tail)
    with np.errstate(invalid="ignore"):
        worst = limit.rate_of(cuts.cells(tp_low, fp_high))
        best = limit.rate_of(cuts.cells(tp_high, fp_low))
    if limit.needs_real_mix:  # Then the mix of the classes is uncertain too.
        # The mass of one plain case, in the class where that is more.
        unit = max(cuts.sample.pos.mass / cuts.n_pos, cuts.sample.neg.mass / cuts.n_neg)
        cells = cuts.cells(cuts.tp, cuts.fp)
        right, wrong = (picked @ cells / unit for picked in PROPORTIONS[limit.ratio.name])
        share = Proportion.of_counts(right, wrong)
        worst, best = np.minimum(worst, share.lower(tail)), np.maximum(best, share.upper(tail))
    way = slice(None, None, 1 if limit.ratio.limits_positive_calls else -1)
    return between((worst >= limit.value)[way], (best < limit.value)[way])[way]


def could_be_best(cuts: Candidates, goal: Goal, tail: float) -> Bools:
    """Which cuts the population's own best may make. Each side misses with chance `tail`."""
    terms = terms_of(goal)
    if isinstance(goal, EqualError):
        return near_equal_errors(cuts, tail)
    if terms.loss is not None:
        return near_the_least_loss(cuts, terms.loss, tail)
    limit = limit_of(goal)
    return (_round_a_floor if limit.ratio.is_floor else _round_a_quantile)(cuts, limit, tail)

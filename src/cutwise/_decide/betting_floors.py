"""Floors on precision or NPV over clusters, by betting: see docs/guarantees.md.

The precision guaranteed is that of a row picked at random from a cluster picked at random. So each
row counts as 1 / its cluster's size, and a cluster has a share of its rows in each cell of the
confusion table. A rate such as precision, mean(tp) / mean(tp + fp), is over c just when the payoff
tp * (1 - c) / c - fp has a positive mean. That payoff is at least -1, so it can be bet on.

A bet stakes a share b of its wealth on each cluster, and ends with the product of 1 + b * payoff.
If the mean payoff is at most 0, that wealth has expectation at most 1, and so has its average over
several b. By Markov's inequality it reaches 1 / delta with chance at most delta (Waudby-Smith and
Ramdas 2024). The payoffs and the search over cuts are this project's own.

This is written for precision. NPV is the same, from the other end of the scores.
"""

import math
from functools import cached_property

import numpy as np

from cutwise._analyse.design import cells_by_cluster
from cutwise._base.arrays import Bools, Floats, Ints, divide
from cutwise._base.solve import boundary
from cutwise._count.scale import NOTHING
from cutwise._count.sorted_counts import SortedCounts
from cutwise._decide.goal import Bounds
from cutwise._decide.precision_tests import run_from_anchors

_ANCHORS = {0.03: 0.1, 0.1: 0.15, 0.3: 0.35, 0.6: 0.25, 0.85: 0.15}
"""Recalls, with their shares of the runs' delta."""
_LOCATING_SHARE = 0.1  # The share of delta that goes to finding the anchors.
_RECALLS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
"""Those that are tried at a stated prevalence."""
_DECISIVE = 4  # About the log of the wealth that a test must reach.
_LARGEST_STAKE = 0.99  # Under 1, so that a payoff of -1 leaves some wealth.
_LARGEST_RATE = 1 - 1e-9  # Under 1, so that its odds are finite.
_BISECTIONS = 30  # They find a bound to within 1e-9.


def _stakes(n: int, gain: float) -> Floats:
    """Halving from nearly all down to the best bet on the noisiest payoffs from -1 to `gain`."""
    # With variance v, the best stake b makes a log wealth of about n * b² * v / 2. Such payoffs
    # with a mean near 0 have v <= gain. So if the best stake is under `least`, no bet is decisive.
    least = math.sqrt(2 * _DECISIVE / (n * gain))
    halvings = max(0, round(-math.log2(least)))
    return _LARGEST_STAKE / 2.0 ** np.arange(halvings + 1)


def lower_bound(right: Floats, wrong: Floats, delta: float) -> float:
    """The greatest c that mean(right) / mean(right + wrong) is shown to exceed."""

    def shown(c: float) -> bool:
        stakes = _stakes(len(right), (1 - c) / c)
        payoffs = right * (1 - c) / c - wrong
        log_wealths = [np.log1p(stake * payoffs).sum() for stake in stakes]
        # In logs: the mean wealth over the stakes is at least 1 / delta.
        return bool(np.logaddexp.reduce(log_wealths) >= math.log(len(stakes) / delta))

    return boundary(shown, good=0.0, bad=1.0, steps=_BISECTIONS)


def share_bounds(right: Floats, wrong: Floats, tail: float) -> Bounds:
    """For two cells, given each cluster's shares in them. Each bound fails with chance `tail`."""
    value = float(divide(right.sum(), right.sum() + wrong.sum()))
    low = lower_bound(right, wrong, tail)
    high = 1 - lower_bound(wrong, right, tail)
    return Bounds(value, low, high, exact=True)


def cell_shares(sample: SortedCounts, edge: int) -> Floats:
    """Rows of tp, fp, fn and tn, with each cluster's share of its own cases in a column."""
    cells = cells_by_cluster(sample, edge, weighted=False).T
    shares: Floats = cells / cells.sum(axis=0)
    return shares


class ClusterCalls:
    """The rows in the order in which they are called, each as a share of its cluster."""

    def __init__(self, sample: SortedCounts, *, limits_false_positives: bool) -> None:
        rows = sample.rows()
        if not limits_false_positives:  # Negative calls begin at the other end.
            rows = rows.take(slice(None, None, -1))
        assert rows.cluster is not None
        self.cluster = rows.cluster
        self.sizes = np.bincount(rows.cluster, rows.cases())
        self.hits = rows.cases() * (rows.positive == limits_false_positives)
        self.false = rows.cases() - self.hits
        self.in_class = np.bincount(self.cluster, self.hits) / self.sizes
        """Each cluster's share of rows that would be hits, if called."""
        self.ends: Ints = np.flatnonzero(np.append(rows.keys[1:] != rows.keys[:-1], True))
        """The last row of each distinct score."""
        keys: list[int] = rows.keys[self.ends].tolist()
        # A cut is named by the last key that it calls positive: from the other end, the next key.
        self.cuts = keys if limits_false_positives else [*keys[1:], NOTHING]
        self.found: Floats = np.cumsum(self.hits / self.sizes[self.cluster])[self.ends]
        """The hits at each cut, each as a share of its cluster."""

    @cached_property
    def _so_far(self) -> tuple[Floats, Floats]:
        """For each row, its cluster's hits and false calls once that row is called."""
        order = self.cluster.argsort(kind="stable")

        def running(cases: Floats) -> Floats:
            # One running sum through the rows in cluster order, less the earlier clusters' totals.
            overall = np.empty(len(cases))
            overall[order] = np.cumsum(cases[order])
            totals = np.bincount(self.cluster, cases)
            earlier = np.cumsum(totals) - totals
            return overall - earlier[self.cluster]

        return running(self.hits), running(self.false)

    def _wealth(self, start: Floats, per_hit: float, per_false: float, gain: float) -> Floats:
        """The log wealth at each cut, for payoffs that begin at `start` and move with each call.

        Calling a row changes only its own cluster's factor, so one pass serves every cut.
        `gain` is the greatest payoff that a cluster could have.
        """
        hits, false = self._so_far
        sizes = self.sizes[self.cluster]
        # For each row, its cluster's payoff just after the row is called, and just before.
        after = start[self.cluster] + (per_hit * hits + per_false * false) / sizes
        before = after - (per_hit * self.hits + per_false * self.false) / sizes
        stakes = _stakes(len(self.sizes), gain)
        log_total = np.full(len(self.ends), -np.inf)
        for stake in stakes:
            changes = np.log1p(stake * after) - np.log1p(stake * before)
            log_wealth = np.log1p(stake * start).sum() + np.cumsum(changes)[self.ends]
            log_total = np.logaddexp(log_total, log_wealth)
        log_mean: Floats = log_total - math.log(len(stakes))
        return log_mean

    def _recall_over(self, r: float, delta: float) -> Bools:
        """Cuts whose recall is shown to be over r. The payoff is hits * (1 - r) / r - misses."""
        # All begin as misses. A call turns -1 into (1 - r) / r, which is a change of 1 / r.
        log_wealth = self._wealth(-self.in_class, per_hit=1 / r, per_false=0, gain=(1 - r) / r)
        return log_wealth >= -math.log(delta)

    def _recall_under(self, r: float, delta: float) -> Bools:
        """Cuts whose recall is shown to be under r. The payoff is misses * r / (1 - r) - hits."""
        gain = r / (1 - r)
        log_wealth = self._wealth(gain * self.in_class, per_hit=-1 - gain, per_false=0, gain=gain)
        return log_wealth >= -math.log(delta)

    def _false_rate_under(self, q: float, delta: float) -> Bools:
        """Cuts whose rate of false calls is shown to be under q.

        The payoff is the other class's uncalled rows * q / (1 - q) - false calls.
        """
        gain = q / (1 - q)
        start = gain * (1 - self.in_class)
        log_wealth = self._wealth(start, per_hit=0, per_false=-1 - gain, gain=gain)
        return log_wealth >= -math.log(delta)

    def certify_at_real_mix(self, odds: float, delta: float) -> Bools:
        """Cuts whose hits are over `odds` times their false calls, all but for chance `delta`."""
        # The payoff is hits / odds - false calls.
        no_calls = np.zeros(len(self.sizes))
        log_wealth = self._wealth(no_calls, per_hit=1 / odds, per_false=-1, gain=1 / odds)
        tail = _LOCATING_SHARE * delta / (2 * len(_ANCHORS))  # For each side of each anchor.
        # A run starts at the first cut that is not shown to lie before its anchor.
        starts = {
            anchor: int(self._recall_under(recall, tail).argmin())
            for anchor, recall in enumerate(_ANCHORS)
        }
        return run_from_anchors(
            starts,
            passed_anchor=np.stack(
                [self._recall_over(recall, tail) for recall in _ANCHORS], axis=1
            ),
            shares=(1 - _LOCATING_SHARE) * delta * np.array(list(_ANCHORS.values())),
            plausible=log_wealth > 0,
            passes=lambda run, level: log_wealth[run] >= -np.log(level),
        )

    def certify_by_rates(self, odds: float, delta: float) -> Bools:
        """Cuts whose recall is over `odds` times their rate of false calls.

        Each of the two rates is monotone in the cut, so one test of it covers every cut.
        """
        delta_each = delta / (2 * len(_RECALLS))  # A union bound over two bets for each recall.
        certified = np.zeros(len(self.ends), bool)
        for recall in _RECALLS:
            few_false = self._false_rate_under(min(recall / odds, _LARGEST_RATE), delta_each)
            if few_false.any():
                certified |= few_false & self._recall_over(recall, delta_each)
        return certified

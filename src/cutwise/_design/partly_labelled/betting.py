"""An exact test that a share of errors is under a limit, when labels came by known chances.

See "Known chances" in docs/proofs.md. At a threshold, the rows on one side are *exposed*: they
could be errors. Let L be the limit, and p a row's chance. A bet with the stake a multiplies its
wealth by 1 - a/p for each labelled error, and by 1 + a/p · L/(1 - L) for each labelled right call.
An exposed row with p <= a would make that negative. So it weighs 1, and counts as an error unless
its label says otherwise. If the limit is broken, each row's factor has expectation at most 1, and
by Markov's inequality the wealth reaches 1/delta with chance delta at most (Waudby-Smith and
Ramdas 2024).

The stake must not depend on the sample, but a good one depends on the design and on the number of
cases. So it is defined by the population, and the bet must win at every stake that the sample
cannot rule out (Berger and Boos 1994). Those definitions are this project's own. They decide only
the test's power.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._base.arrays import Array, Floats, Ints
from cutwise._count.partly_labelled import (
    LEVELS_IN_A_HALVING,
    N_LEVELS,
    Labelling,
    chance_at,
    level_of,
)

RULING_OUT = 0.05
"""The share of delta for ruling out the stake that the population defines."""
_COUNTS_BOUNDED = N_LEVELS + 7
_HEADROOM = (
    2  # Levels. A stake is at most 84% of the least chance, so one error leaves some wealth.
)
# The shares of the wealth that go on three stakes: the best if errors are as rarely labelled as any
# exposed row, the best if they are as rarely labelled as any row at all, and 3 times the first.
# Errors among the negative calls nearly always lie where labels are rarest.
_IF_CALLED, _IF_NOT_CALLED = (0.6, 0.35, 0.05), (0.1, 0.85, 0.05)
_BOLDER = 3


class Share(NamedTuple):
    """A share of errors, by where they lie."""

    are_called: bool
    """Whether the errors are among the positive calls."""
    are_positive: bool
    """Their class."""
    is_of_calls: bool = False
    """Whether it is a share of their side's calls. Otherwise it is one of their class."""

    def complement(self) -> "Share":
        if self.is_of_calls:
            return self._replace(are_positive=not self.are_positive)
        return self._replace(are_called=not self.are_called)


def _and_rarer(cases: Floats) -> Floats:
    """From the cases at each level, those at that level or any with a smaller chance."""
    return np.cumsum(cases[..., ::-1], axis=-1)[..., ::-1]


def _expected(fewest: Floats, most: Floats, log_odds: float) -> tuple[Floats, Floats]:
    """Chernoff's bounds on a binomial count's mean. Each fails with chance exp(-log_odds)."""
    return (
        np.maximum(fewest - np.sqrt(2 * log_odds * fewest), 0),
        most + np.sqrt(2 * log_odds * most) + log_odds,
    )


def _least_chance(levels: Ints, unlabelled: Floats, few: float) -> Ints:
    """The level of the least chance, given the expected unlabelled rows at each level or rarer.

    A few rows do not count, and nor do fewer than 1/p with the chance p: to count those as errors
    costs less than to lower the stake for them.
    """
    own = np.minimum(levels, level_of(1 / np.maximum(unlabelled, 1)))
    least: Ints = np.where(unlabelled > few, own, 0).max(axis=-1)
    return least


def _stake(
    limit: float, cases: Floats, of_errors: Ints, of_rights: Ints, delta: float, times: float = 1
) -> Ints:
    """The level of the best stake for so many cases, given the levels of their chances."""
    p_error, p_right, gain = chance_at(of_errors), chance_at(of_rights), limit / (1 - limit)
    variance = np.maximum(cases, 1) * (limit / p_error + (1 - limit) * gain**2 / p_right)
    # Kelly's stake for a sample that only just proves the limit. Where errors are few it nears
    # their chance, and the tanh bends it as their Poisson distribution does.
    stake = p_error * np.tanh(times * np.sqrt(-2 * math.log(delta) / variance) / p_error)
    nearest = level_of(stake * 2 ** (-0.5 / LEVELS_IN_A_HALVING))
    return np.minimum(np.maximum(nearest, of_errors + _HEADROOM), N_LEVELS - 1)


_NEAR, _FAR = 0, 1


class _Class(NamedTuple):
    """The labelled rows of one class."""

    chance: Floats
    levels: Ints
    cases: Floats
    n_called: Ints
    """The rows that each edge calls."""

    @classmethod
    def of(cls, labelling: Labelling, positive: bool, edges: Ints) -> "_Class":
        own = np.flatnonzero(labelling.rows.positive == positive)
        rows = labelling.rows.take(own)
        n_called = rows.keys.searchsorted(edges, side="right")
        return cls(rows.roles["chance"], labelling.row_levels[own], rows.cases(), n_called)

    def chance_beside(self, level: int) -> Floats:
        """A row whose chance is no more than the stake weighs 1."""
        return np.where(self.levels >= level, 1, self.chance)


class Bets:
    """On one share, in each of some stretches of thresholds, at the worst that any of them gives.

    A stretch runs from the edge `near`, which exposes the fewest rows, to `far`.
    """

    def __init__(self, labelling: Labelling, share: Share, near: Ints, far: Ints) -> None:
        self._labelling, self._share, ends = labelling, share, np.array([near, far])
        self._errors = _Class.of(labelling, share.are_positive, ends)
        self._others = _Class.of(labelling, not share.are_positive, ends)
        edges, shape = ends.ravel(), (2, len(near))
        labelled = labelling.labelled_through(np.append(edges, np.iinfo(np.int64).max))
        labelled, of_classes = labelled[:-1].reshape(*shape, 2, -1), labelled[-1]
        unlabelled = labelling.unlabelled_through(edges).reshape(*shape, -1)
        if not share.are_called:
            labelled, unlabelled = of_classes - labelled, labelling.not_labelled - unlabelled

        # Each of these has the least that a stretch gives, and then the most.
        self._exposed = unlabelled
        errors = labelled[:, :, int(share.are_positive)]
        if share.is_of_calls:
            self._beside_rights, self._in_share = unlabelled, labelled.sum(axis=2)
            rights = labelled[0, :, int(not share.are_positive)]
        else:
            self._beside_rights = labelling.not_labelled - unlabelled[::-1]
            self._in_share = np.broadcast_to(of_classes[int(share.are_positive)], errors.shape)
            rights = self._in_share[1] - errors[1]

        self.n_labelled: Floats = self._in_share.sum(axis=2)
        self.rights: Floats = rights.sum(axis=1)
        """The labelled cases that are right."""
        self.possible_errors: Floats = errors[1].sum(axis=1) + unlabelled[1].sum(axis=1)
        """The labelled errors, and every exposed case without a label."""
        wrong = errors[1] @ (1 / labelling.greatest) + unlabelled[1, :, -1]
        self.estimate: Floats = wrong / np.maximum(wrong + rights @ (1 / labelling.least), 1e-300)
        """The share, a little too low. A limit under it needs no test."""

    def _log_wealth(self, limit: float, level: int, at: Array) -> Floats:
        """Of the bet whose stake is this level's chance."""
        labelling, share, stake = self._labelling, self._share, float(chance_at(level))
        errors, others, gain = self._errors, self._others, limit / (1 - limit)

        def exposed(own: _Class, logs: Floats, end: int) -> Floats:
            running = np.zeros(len(logs) + 1)
            np.cumsum(logs * own.cases, out=running[1:])
            called: Floats = running[own.n_called[end, at]]
            return called if share.are_called else running[-1] - called

        if_wrong = np.log(np.maximum(1 - stake / errors.chance_beside(level), 1e-300))
        log_wealth = exposed(errors, if_wrong, _FAR)
        if share.is_of_calls:
            if_right = np.log1p(stake * gain / others.chance_beside(level))
            log_wealth += exposed(others, if_right, _NEAR)
        else:
            if_right = np.log1p(stake * gain / errors.chance)
            log_wealth += if_right @ errors.cases - exposed(errors, if_right, _FAR)
        too_rare = self._exposed[1, at][:, np.append(labelling.levels >= level, True)]
        log_wealth += too_rare.sum(axis=1) * math.log1p(-stake)
        return log_wealth

    def log_evidence(self, limit: float, delta: float, n_tests: int, at: Array) -> Floats:
        """In these stretches. If the limit is broken, it reaches log(1/x) with chance x at most.

        That is so but for the chance `RULING_OUT` × `delta`, over any `n_tests` fixed thresholds.
        """
        levels, few = (
            self._labelling.levels,
            math.log(_COUNTS_BOUNDED * n_tests / RULING_OUT / delta),
        )

        def expected(cases: Floats) -> tuple[Floats, Floats]:
            fewest, most = _and_rarer(cases[:, at, : len(levels)])
            return _expected(fewest, most, few)

        # What the population could be: first the side that gives the highest stake, then the other.
        exposed = expected(self._exposed)
        of_errors = [_least_chance(levels, own, few) for own in exposed]
        of_rights = [_least_chance(levels, own, few) for own in expected(self._beside_rights)]
        # The cases that the labels at some level or rarer stand for, but for a few.
        cases = [((own - few) / chance_at(levels)).max(axis=1) for own in expected(self._in_share)]
        usual, cautious, bold = np.zeros((3, 2, len(cases[0])), np.int64)
        for side, (n, errors, rights) in enumerate(zip(cases, of_errors, of_rights, strict=True)):
            usual[side] = _stake(limit, n, errors, rights, delta)
            cautious[side] = _stake(limit, n, np.maximum(errors, rights), rights, delta)
            bold[side] = _stake(limit, n, errors, rights, delta, _BOLDER)

        highest, lowest = np.array([usual, cautious, bold]).transpose(1, 0, 2)
        least = np.full(highest.shape, np.inf)
        for level in range(highest.min(initial=N_LEVELS), lowest.max(initial=0) + 1):
            if (is_possible := (highest <= level) & (level <= lowest)).any():
                log_wealth = self._log_wealth(limit, level, at)
                least = np.where(is_possible, np.minimum(least, log_wealth), least)
        shares = _IF_CALLED if self._share.are_called else _IF_NOT_CALLED
        evidence: Floats = np.logaddexp.reduce(least + np.log(shares)[:, None])
        if not self._share.is_of_calls:
            return evidence

        # If the population leaves at most a few calls unlabelled, those count as errors in the
        # binomial test, which is sharper than any bet.
        right, wrong = np.maximum(self.rights[at], 1e-300), self.possible_errors[at]
        p_value = special.betainc(right, wrong + 1, 1 - limit)
        binomial = -np.log(np.maximum(p_value, 1e-300))
        surely, possibly = (own[:, 0] <= few for own in exposed[::-1])
        return np.where(
            surely, binomial, np.where(possibly, np.minimum(binomial, evidence), evidence)
        )

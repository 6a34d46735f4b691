"""Two yes/no tests on the same cases: whether their sensitivities or predictive values differ."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np
from scipy import special

from cutwise._analyse.compare.any_statistic import require_comparable
from cutwise._analyse.compare.aucs import directions_of_two, with_notes
from cutwise._analyse.compare.comparison import Comparison, p_value_of, recovered
from cutwise._analyse.rates.at_threshold import confusion_at
from cutwise._analyse.rates.confusion import Confusion
from cutwise._base import options
from cutwise._base.arrays import Array, Floats, Values
from cutwise._base.errors import InputError
from cutwise._base.estimate import Estimate
from cutwise._base.messages import Message
from cutwise._base.options import Prevalence
from cutwise._base.solve import zero_of
from cutwise._count.beyond_memory.batches import Batched, InMemory, View
from cutwise._count.follow_up.horizon import at_horizon
from cutwise._count.origin import Origin
from cutwise._count.ranges import Block
from cutwise._count.scale import called_positive
from cutwise._count.unit_sums import Addition
from cutwise._count.units import Term, rows_in
from cutwise._design.declared import design_of
from cutwise._design.proportions import Proportion
from cutwise._read.arguments import ArrayArguments
from cutwise._read.cases import Cases
from cutwise._read.memory.arrays import Sampling, read_cases
from cutwise._read.scores import levels as category
from cutwise._read.scores.coding import Coding

# The exact McNemar test, and the interval for a paired difference that agrees with it.
#
# The difference is θ(2β - 1), where θ is the share of pairs that disagree and β the share of those
# that favour the first test. Fay and Lumbard (2021) meld the two shares' Clopper-Pearson limits:
# each share is taken to have the beta distribution of its limit, and the product's quantile is the
# limit. To integrate over θ: its quantiles at evenly spaced normal scores, and the chance of each.
_NORMAL_SCORES = np.linspace(-5, 5, 201)
_CHANCES = special.softmax(-(_NORMAL_SCORES**2) / 2)


def p_value(favouring: Proportion) -> float:
    """Twice the smaller binomial tail at β = 1/2. Weights and clusters give effective counts."""
    tails = [
        float(special.betaincc(*side.beta(), 0.5)) if side.miss else 1.0
        for side in (favouring, favouring.flipped())
    ]
    return min(1.0, 2 * min(tails))


def upper_limit(discordant: Proportion, favouring: Proportion, tail: float) -> float:
    if not favouring.miss:  # β may be 1.
        return float(discordant.upper(tail))
    a, b = favouring.beta()
    lead = 2 * float(special.betainccinv(a, b, tail)) - 1
    # More disagreement raises a positive difference, and lowers a negative one.
    tails = special.ndtr(_NORMAL_SCORES)
    if lead > 0 and not discordant.miss:
        return lead
    if lead > 0:
        theta = special.betaincinv(*discordant.beta(), tails)
    else:
        misses, hits = discordant.flipped().beta()
        theta = np.maximum(special.betaincinv(hits, misses, tails), 1e-300)

    def chance_beyond(limit: float) -> float:
        # The difference is over the limit where 1 - β is under this.
        most = np.clip((1 - limit / theta) / 2, 0, 1)
        return float(_CHANCES @ special.betainc(b, a, most)) - tail

    ends = sorted([lead * float(theta[0]), lead * float(theta[-1])])
    return zero_of(chance_beyond, *ends)


# A case is in one of eight cells. Each of these is 1 in the cells where it is true.
POSITIVE, BY_A, BY_B = (np.arange(8) >> bit & 1 for bit in (2, 1, 0))
_FEW_CALLS = 10  # Right or wrong ones, of either test.
_BORDERLINE = Message(
    "borderline",
    "A difference in predictive values is borderline: its score test and its interval disagree.",
)


class _Cells(NamedTuple):
    """The eight cells, and the sum over independent units of each pair of cells' product."""

    masses: Floats
    gram: Floats
    tables: list[Confusion]
    """Each test's own."""

    @property
    def heaviest(self) -> Floats:
        """The largest weight that a case in each cell could have."""
        return np.where(POSITIVE, *self.tables[0]._table().heaviest)

    def proportion(self, hit: Array, miss: Array) -> Proportion:
        return Proportion.of_cells(hit, miss, self.masses, self.gram, self.heaviest)


Cutoffs: TypeAlias = Sequence[tuple[float, bool]]
"""Each score's threshold, and whether lower scores are positive."""


def _scored(cutoffs: Cutoffs, score_of_cell: Array, cases: Cases) -> Cases:
    a, b = (called_positive(x, *own) for x, own in zip(cases.scores, cutoffs, strict=True))
    cell = 4 * cases.positive + 2 * a + b
    return replace(cases, scores=(score_of_cell[cell],))


def _in_cells(block: Block) -> Floats:
    """Rows of masses and squared weights, for a sample whose keys are cells."""
    own = block.pos + block.neg, block.pos_sq + block.neg_sq
    return np.array([np.bincount(block.keys, one, 8) for one in own])


def _in_clusters(block: Block) -> Addition:
    rows = rows_in(block)
    return Addition(rows.clusters(), rows.keys, rows.mass())


def _cells(
    cases: Batched, cutoffs: Cutoffs, origin: Origin, prevalence: float | None
) -> tuple[_Cells, int]:
    """Also how many rows were dropped."""
    # As a score, a positive call is 0, and the lowest.
    scores = 1 - BY_A, 1 - BY_B, np.arange(8)
    of_calls = origin._replace(score="a test's call", coding=Coding(("positive", "negative")))
    *tests, cells = cases.counted(
        [View(partial(_scored, cutoffs, x), True, of_calls) for x in scores]
    )
    require_comparable(tests)
    masses, squares = np.sum(cells.fold(_in_cells), axis=0)
    gram = design_of(cells).gram(Term(cells, _in_clusters), squares)
    tables = [confusion_at(sample, 0, prevalence) for sample in tests]
    return _Cells(masses, gram, tables), cells.n_dropped


def _within_a_class(cells: _Cells, name: str, confidence: float) -> Comparison:
    """Only the cases on which the tests disagree tell them apart (McNemar 1947)."""
    in_class = POSITIVE if name == "sensitivity" else 1 - POSITIVE
    a_is_right, b_is_right = in_class * (BY_A == POSITIVE), in_class * (BY_B == POSITIVE)
    only_a, only_b = a_is_right * (1 - b_is_right), b_is_right * (1 - a_is_right)
    discordant = cells.proportion(only_a + only_b, in_class - only_a - only_b)
    favouring_a = cells.proportion(only_a, only_b)

    a, b = (table.interval(name) for table in cells.tables)
    value, tail = a.value - b.value, (1 - confidence) / 2
    low = -upper_limit(discordant, favouring_a.flipped(), tail)
    high = upper_limit(discordant, favouring_a, tail)
    residuals = only_a - only_b - value * in_class
    std_error = math.sqrt(max(residuals @ cells.gram @ residuals, 0)) / (in_class @ cells.masses)
    found = Estimate(
        value, min(low, value), max(high, value), float(std_error), "melded", confidence, a.notes
    )
    return Comparison._of(name, (a.value, b.value), found, p_value(favouring_a))


def _score_test(cells: _Cells, right: Array, by_a: Array, by_b: Array) -> float:
    """The generalised score test of Leisenring, Alonzo and Pepe (2000).

    It regresses being right on which test made the call, over all calls of one kind.
    """
    n_calls = by_a + by_b
    total = n_calls @ cells.masses
    share_by_a, pooled = by_a @ cells.masses / total, (right * n_calls) @ cells.masses / total
    scores = (right - pooled) * (by_a - n_calls * share_by_a)
    variance = scores @ cells.gram @ scores
    if variance <= 1e-24 * cells.gram.sum():
        return 1.0
    return 2 * float(special.ndtr(-abs(scores @ cells.masses) / math.sqrt(variance)))


def _correlation(cells: _Cells, right: Array, by_a: Array, by_b: Array) -> float:
    """Between the two predictive values' log odds, by the delta method.

    Each way of disagreeing gets one more unit, as in Bonett and Price (2012). Tests that always
    agreed in a small sample would otherwise seem to be the same test.
    """
    # A cluster's typical mass in each class, which for plain cases is 1.
    pos, neg = (own @ cells.gram @ own / (own @ cells.masses) for own in (POSITIVE, 1 - POSITIVE))
    added = (by_a != by_b) * np.maximum(cells.heaviest, np.where(POSITIVE, pos, neg))
    masses, gram = cells.masses + added, cells.gram + np.diag(added**2)

    def log_share(part: Array) -> Floats:
        """The gradient of the logarithm of these cells' sum."""
        gradient: Floats = part / (part @ masses)
        return gradient

    gradients = np.array(
        [log_share(by * right) - log_share(by * (1 - right)) for by in (by_a, by_b)]
    )
    if cells.tables[0].prevalence is not None:  # Then the classes' sizes play no part.
        gradients -= log_share(right) - log_share(1 - right)
    covariance = gradients @ gram @ gradients.T
    return float(covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1]))


def _across_classes(cells: _Cells, name: str, confidence: float) -> Comparison:
    """Equal predictive values are equal likelihood ratios, so one test serves any prevalence."""
    parts = (POSITIVE, BY_A, BY_B) if name == "precision" else (1 - POSITIVE, 1 - BY_A, 1 - BY_B)
    a, b = (table.interval(name, confidence=confidence, method="wilson") for table in cells.tables)
    value, values = a.value - b.value, (a.value, b.value)
    if math.isnan(value):  # One test never makes this call.
        undefined = Estimate(value, value, value, value, "undefined", confidence, a.notes)
        return Comparison._of(name, values, undefined, math.nan)
    rho = _correlation(cells, *parts)
    low, high = recovered((a.value, a.low, a.high), (b.value, b.low, b.high), rho)
    variance = a.std_error**2 + b.std_error**2 - 2 * rho * a.std_error * b.std_error
    std_error = math.sqrt(max(variance, 0))
    p_value, notes = _score_test(cells, *parts), a.notes
    right, by_a, by_b = parts
    kinds = [by * one for by in (by_a, by_b) for one in (right, 1 - right)]
    # Kish's effective number of each kind of call, which for plain cases is their count.
    calls = [(kind @ cells.masses) ** 2 / (kind @ cells.gram @ kind or 1) for kind in kinds]
    # Those miss a long tail of weights, so a kind is also counted in cases as heavy as can be.
    calls += [(kind @ (cells.masses / cells.heaviest)) for kind in kinds]
    if value and min(calls) < _FEW_CALLS:  # There the score test finds differences too readily.
        p_value = max(p_value, p_value_of(value, low, high, confidence))
    if (p_value < 1 - confidence) == (low <= 0 <= high):
        notes += (_BORDERLINE,)
    low, high = max(low, -1.0), min(high, 1.0)
    found = Estimate(value, low, high, std_error, "mover-wilson", confidence, notes)
    return Comparison._of(name, values, found, p_value)


def compare_calls(
    cases: Batched, cutoffs: Cutoffs, origin: Origin, prevalence: float | None, confidence: float
) -> dict[str, Comparison]:
    cells, n_dropped = _cells(cases, cutoffs, origin, prevalence)
    found = {
        name: _within_a_class(cells, name, confidence) for name in ("sensitivity", "specificity")
    }
    found |= {name: _across_classes(cells, name, confidence) for name in ("precision", "npv")}
    return {name: replace(one, n_dropped=n_dropped) for name, one in found.items()}


def yes_no_threshold(coding: Coding, lower_is_positive: bool) -> float:
    """For scores that are two levels, or else 0 and 1: the one that is a positive call."""
    no, yes = category.scores(coding.levels) if coding.levels else (0, 1)
    return no if lower_is_positive else yes


def _cutoff(
    name: str, scores: Array, coding: Coding, lower_is_positive: bool
) -> tuple[float, bool]:
    is_yes_no = len(coding.levels) == 2 if coding.levels else np.isin(scores, (0, 1)).all()
    if not is_yes_no:
        raise InputError(
            f"{name} must hold a test's yes/no results, such as score >= threshold. To compare "
            "whole scores, use compare."
        )
    return yes_no_threshold(coding, lower_is_positive), lower_is_positive


def compare_rates(
    y_true: Values,
    called_a: Values,
    called_b: Values,
    *,
    pos_label: object = None,
    neg_label: object = None,
    levels: Iterable[object] | Mapping[str, Iterable[object]] | None = None,
    lower_is_positive: bool | tuple[bool, bool] = False,
    prevalence: Prevalence = None,
    confidence: float = 0.95,
    **arguments: Unpack[ArrayArguments],
) -> dict[str, Comparison]:
    """Compare two yes/no tests on the same cases.

    Parameters
    ----------
    y_true : array-like
        The labels, as for `tabulate`.
    called_a, called_b : array-like
        Each test's result: booleans, 0 and 1, or a pair of words such as yes and no.
    pos_label, neg_label, levels, lower_is_positive : optional
        As for `compare`. `levels` names a test's two results, the negative first.
    prevalence : float or "sample", optional
        The share of positives that the predictive values are for. The default is the sample's.
    confidence : float, default 0.95
        The level of the two-sided intervals.
    **arguments
        `frequency`, `sample_weight`, `cluster`, `missing` and `tabulate`'s other parameters.

    Returns
    -------
    dict
        A `Comparison` of a minus b under each of "sensitivity", "specificity", "precision" and
        "npv". The p-values are not adjusted for their number.

    Notes
    -----
    Sensitivities and specificities get the exact McNemar test, with an interval that always agrees
    with it [1]_. Predictive values get a generalised score test [2]_, and an interval
    from each one's own limits. With under ten right or wrong calls, the p-value is no smaller than
    that interval implies. It assumes independent cases, or else clusters, and thresholds that
    were not chosen on them. With weights or clusters all of it is approximate.

    References
    ----------
    .. [1] Fay and Lumbard (2021). Confidence intervals for difference in proportions for matched
       pairs compatible with exact McNemar's or sign tests. Statistics in Medicine 40, 1147-1159.
    .. [2] Leisenring, Alonzo and Pepe (2000). Comparisons of predictive values of binary medical
       diagnostic tests for paired designs. Biometrics 56, 345-351.

    Examples
    --------
    >>> import cutwise as cw
    >>> y, a, b = [1, 1, 1, 0, 0], [1, 1, 0, 1, 0], [1, 0, 0, 1, 0]
    >>> found = cw.compare_rates(y, a, b, frequency=[30, 8, 2, 10, 50])["sensitivity"]
    >>> f"{found.difference:.2f}", round(found.p_value, 4)
    ('0.20 (0.04 to 0.36)', 0.0078)
    """
    directions = directions_of_two(lower_is_positive)
    stated, confidence = options.prevalence(prevalence), options.share(confidence, "confidence")
    sampling = Sampling.of(arguments)
    results = {"called_a": called_a, "called_b": called_b}
    cases, reading = read_cases(
        y_true,
        results,
        sampling,
        pos_label=pos_label,
        neg_label=neg_label,
        score_levels=levels,
    )
    cases = at_horizon(cases, Origin.of_arrays(reading, sampling.declared).horizon)
    cutoffs = list(map(_cutoff, results, cases.scores, reading.codings, directions))
    found = compare_calls(
        InMemory(cases), cutoffs, Origin.of_arrays(reading, sampling.declared), stated, confidence
    )
    return {name: with_notes(one, reading.notes) for name, one in found.items()}

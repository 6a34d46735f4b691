"""Whether two scores differ: on the same cases, or on separate samples."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, SupportsFloat, TypeAlias, get_args

import numpy as np

from cutwise._analyse import areas
from cutwise._analyse.area_intervals import RocArea
from cutwise._analyse.bootstrap import require_callable
from cutwise._analyse.comparison import Comparison
from cutwise._analyse.design import design_of
from cutwise._analyse.difference import difference_of
from cutwise._analyse.paired_bootstrap import compare_statistic
from cutwise._analyse.resampling import MOST_RESAMPLES
from cutwise._analyse.variance import NO_VARIANCE, ByClass, residuals
from cutwise._base import options, threads
from cutwise._base.arrays import Seed, Values
from cutwise._base.errors import InputError
from cutwise._base.options import Missing
from cutwise._count.additions import Window
from cutwise._count.batches import Batched, InMemory, Units, View, score_views
from cutwise._count.counts import ScoreCounts, sorted_counts_of
from cutwise._count.origin import Origin
from cutwise._count.sorted_counts import SortedCounts
from cutwise._count.units import Term, by_unit, sums_of_products
from cutwise._read.arrays import read_cases
from cutwise._read.validation import DROP_ROWS

ComparisonMethod: TypeAlias = Literal["adjusted", "delong"]
_METHODS = get_args(ComparisonMethod)
_MANY_DF = 30  # From here on, the published tests are near enough to their level.


def _degrees_of_freedom(
    samples: Sequence[SortedCounts], satterthwaite: float, published: float
) -> float:
    """Those that the data has. A few heavy rows may hold most of the variance."""
    classes = [cases for sample in samples for cases in (sample.pos, sample.neg)]
    varying = [cases for cases in classes if not cases.equally_weighted]
    if varying:
        # Σw² / max(w)² is how many of the heaviest rows would give the same variance.
        return min(satterthwaite, sum(cases.sq / cases.heaviest**2 for cases in varying))
    return published if satterthwaite >= _MANY_DF else satterthwaite


class Placed(NamedTuple):
    """One score's part in a paired comparison. It serves for any partner counted with it."""

    sample: SortedCounts
    area: RocArea

    def placements(self, centre: float, factors: ByClass) -> Term:
        sample = self.sample
        at_scores = partial(areas.placements, sample.pos.mass, sample.neg.mass)
        centres = ByClass(centre, centre)
        return Term(
            sample, partial(residuals, at_scores, centres, factors, bool(sample.n_clusters))
        )


def placed(cases: Batched, views: Sequence[View], units: Units = "shared") -> list[Placed]:
    samples = cases.counted(views, units)
    samples[0].require("a comparison")
    each = threads.each if isinstance(cases, InMemory) else map
    return list(map(Placed, samples, each(RocArea.of, samples)))


def _largest_total(window: Window) -> float:
    return float(abs(window.totals(2)).max(initial=0))


def _place_alike(cases: Batched, views: Sequence[View], pair: Sequence[Placed]) -> bool:
    """Whether every case has the same placement under both scores."""
    a, b = placed(cases, views, "rows") if pair[0].sample.n_clusters else pair
    pos, neg = 1 / a.sample.pos.heaviest, 1 / a.sample.neg.heaviest
    terms = a.placements(0.0, ByClass(pos, neg)), b.placements(0.0, ByClass(-pos, -neg))
    return max(by_unit(terms, 2, _largest_total)) <= 1e-12


def compare_placed(
    cases: Batched,
    views: Sequence[View],
    pair: Sequence[Placed],
    confidence: float,
    method: ComparisonMethod = "adjusted",
) -> Comparison:
    """Paired DeLong: the variance of the difference between each case's two placements."""
    a, b = pair
    samples, pos, neg = [a.sample, b.sample], 1 / a.sample.pos.mass, 1 / a.sample.neg.mass
    # This is var(a) + var(b) - 2 cov(a, b) of DeLong et al. (1988), with nothing to cancel.
    differences = (
        a.placements(a.area.value, ByClass(pos, neg)),
        b.placements(b.area.value, ByClass(-pos, -neg)),
    )
    products = sums_of_products(differences, 2)
    variance = design_of(a.sample).variance_from(products)
    adjusted = method == "adjusted"
    df = math.inf  # The published test is normal.
    if adjusted:
        df = _degrees_of_freedom(samples, variance.df, published=df)
    same = products.trace() <= NO_VARIANCE and _place_alike(cases, views, pair)
    found = difference_of(
        samples, [a.area, b.area], variance.value, df, confidence, adjusted=adjusted, same=same
    )
    return replace(found, n_dropped=a.sample.n_dropped)


def compare_views(
    cases: Batched, views: Sequence[View], confidence: float, method: ComparisonMethod = "adjusted"
) -> Comparison:
    return compare_placed(cases, views, placed(cases, views), confidence, method)


def directions_of_two(lower_is_positive: object) -> list[bool]:
    if isinstance(lower_is_positive, tuple | list):
        flags = lower_is_positive
    else:
        flags = (lower_is_positive, lower_is_positive)
    if len(flags) != 2:
        raise InputError("lower_is_positive must be one flag, or a pair with one for each score.")
    return [options.flag(flag, "lower_is_positive") for flag in flags]


def with_notes(found: Comparison, notes: Iterable[str]) -> Comparison:
    """With what reading found, before its own notes."""
    difference = replace(found.difference, notes=(*notes, *found.difference.notes))
    return replace(found, difference=difference)


def compare(
    y_true: Values,
    score_a: Values,
    score_b: Values,
    *,
    pos_label: object = None,
    neg_label: object = None,
    levels: Iterable[object] | Mapping[str, Iterable[object]] | None = None,
    lower_is_positive: bool | tuple[bool, bool] = False,
    frequency: Values | None = None,
    sample_weight: Values | None = None,
    cluster: Values | None = None,
    missing: Missing = "raise",
    confidence: float = 0.95,
    method: ComparisonMethod = "adjusted",
    statistic: Callable[[ScoreCounts], SupportsFloat] | None = None,
    n_resamples: int = 2000,
    rng: Seed = None,
) -> Comparison:
    """Compare two scores on the same cases: their AUCs, or any other statistic.

    Parameters
    ----------
    y_true : array-like
        The labels, as for `tabulate`.
    score_a, score_b : array-like
        Each case's two scores. They need not share a scale.
    pos_label : object, optional
        The positive label, where it is not obvious.
    neg_label : object or list, optional
        The negative labels. Rows of any other label are then left out.
    levels : list or dict, optional
        Categories, lowest first, for whichever score holds them. A dict gives "score_a" and
        "score_b" each their own.
    lower_is_positive : bool or (bool, bool), default False
        Whether low scores point to the positive class: one flag for both scores, or one for each.
    frequency : array-like, optional
        How many independent cases share each row.
    sample_weight : array-like, optional
        Sampling weights: one over each row's chance of being drawn.
    cluster : array-like, optional
        An identifier shared by rows that are not independent.
    missing : {"raise", "drop"}, default "raise"
        "drop" leaves a row with any missing value out of both AUCs.
    confidence : float, default 0.95
        The level of the two-sided interval.
    method : {"adjusted", "delong"}, default "adjusted"
        "delong" is the published test, which finds differences too readily when a class has few
        cases or clusters, or an AUC is near 1. The default widens it there, and for weights that
        vary within a class.
    statistic : callable, optional
        What to compare in place of the AUC. It takes one score's counts, and returns a number or
        an `Estimate`, as `equal_error_rate` does.
    n_resamples : int, default 2000
        With `statistic`, how many resamples to draw.
    rng : int or numpy.random.Generator, optional
        A seed for them.

    Returns
    -------
    Comparison
        That of a minus that of b, with its interval and p-value.

    Notes
    -----
    It assumes independent cases [1]_ or clusters [2]_, and scores that were not fitted to them. The
    adjustment uses Student's t where degrees of freedom are few. If an AUC rests on few cases, the
    interval also holds the one built from each AUC's own limits [3]_, and a note says so.

    A `statistic` is compared by a bootstrap that gives both scores the same resamples. If it
    returns an `Estimate`, the interval also holds the one built from those limits, which keeps it
    honest in small samples. The p-value is the one that goes with the interval.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more
       correlated receiver operating characteristic curves: a nonparametric approach. Biometrics 44,
       837-845.
    .. [2] Obuchowski (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53,
       567-578.
    .. [3] Zou and Donner (2008). Construction of confidence limits about effect measures: a general
       approach. Statistics in Medicine 27, 1693-1702.

    Examples
    --------
    >>> import cutwise as cw
    >>> y = [0, 0, 0, 1, 1, 1]
    >>> a, b = [1, 2, 4, 3, 5, 6], [1, 3, 5, 2, 4, 6]
    >>> found = cw.compare(y, a, b, frequency=[10] * 6)
    >>> f"{found.difference:.2f}", found.p_value < 0.001
    ('0.22 (0.14 to 0.33)', True)
    """
    options.choice(method, "method", _METHODS)
    confidence = options.share(confidence, "confidence")
    if statistic is not None:
        require_callable(statistic)
        if method == "delong":
            raise InputError("DeLong's test is for the AUC. With statistic=, leave out method=.")
    directions = directions_of_two(lower_is_positive)
    cases, reading = read_cases(
        y_true,
        {"score_a": score_a, "score_b": score_b},
        pos_label=pos_label,
        neg_label=neg_label,
        score_levels=levels,
        frequency=frequency,
        sample_weight=sample_weight,
        cluster=cluster,
        if_missing=None if options.drops(missing) else DROP_ROWS,
    )
    if statistic is None:
        views = score_views(directions, reading.pos_label)
        found = compare_views(InMemory(cases), views, confidence, method)
    else:
        found = compare_statistic(
            cases,
            [Origin(reading.pos_label, coding=coding) for coding in reading.codings],
            directions,
            lambda sample: statistic(ScoreCounts(sample)),
            confidence,
            options.whole(n_resamples, "n_resamples", 2, MOST_RESAMPLES),
            rng,
        )
    return with_notes(found, reading.notes)


def compare_unpaired(
    counts_a: ScoreCounts,
    counts_b: ScoreCounts,
    *,
    confidence: float = 0.95,
    method: ComparisonMethod = "adjusted",
) -> Comparison:
    """Compare the AUCs of two independent samples.

    Parameters
    ----------
    counts_a, counts_b : ScoreCounts
        From `tabulate`, each with both classes.
    confidence : float, default 0.95
        The level of the two-sided interval.
    method : {"adjusted", "delong"}, default "adjusted"
        "delong" is Welch's t [1]_ on DeLong's variances [2]_. The default widens it where it finds
        differences too readily, as in `compare`.

    Returns
    -------
    Comparison
        AUC a minus AUC b, with its interval and p-value.

    Notes
    -----
    It assumes that the samples share no case or cluster. For two scores on the same cases, use
    `compare`.

    References
    ----------
    .. [1] Welch (1947). The generalization of "Student's" problem when several different population
       variances are involved. Biometrika 34, 28-35.
    .. [2] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more
       correlated receiver operating characteristic curves: a nonparametric approach. Biometrics 44,
       837-845.

    Examples
    --------
    >>> import cutwise as cw
    >>> a = cw.tabulate([0, 1, 0, 1], [1, 1, 2, 2], frequency=[80, 20, 20, 80])
    >>> b = cw.tabulate([0, 1, 0, 1], [1, 1, 2, 2], frequency=[70, 30, 30, 70])
    >>> found = cw.compare_unpaired(a, b)
    >>> print(f"{found.difference:.2f}, p = {found.p_value:.2f}")
    0.10 (0.02 to 0.18), p = 0.02
    """
    adjusted = options.choice(method, "method", _METHODS) == "adjusted"
    samples = [sorted_counts_of(counts_a), sorted_counts_of(counts_b)]
    confidence = options.share(confidence, "confidence")
    for sample in samples:
        sample.require("a comparison")
    pair = [RocArea.of(sample) for sample in samples]
    total = sum(area.variance.value for area in pair)
    df = math.inf
    if total > 0:
        # Welch (1947): 1 / df is the sum of each part's squared share of the variance over its df.
        shares = np.array([area.variance.value / total for area in pair])
        sizes = np.array([design_of(sample).n_units for sample in samples])
        df = 1 / float(np.sum(shares**2 / (sizes - 1)))
        if adjusted:  # Over all four classes: a small one may hold most of the variance.
            by_class = 1 / float(np.sum(shares**2 / [area.variance.df for area in pair]))
            df = _degrees_of_freedom(samples, by_class, published=df)
    found = difference_of(samples, pair, total, df, confidence, adjusted=adjusted)
    return replace(found, n_dropped=counts_a.n_dropped + counts_b.n_dropped)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding stays at the level used.

    Holm (1979): the smallest of m is multiplied by m, the next by m - 1, and so on. None may then
    be under the one before it. A NaN is no test, and stays as it is.
    """
    p = np.array(p_values, np.float64)
    m = np.count_nonzero(~np.isnan(p))
    ascending = np.argsort(p)[:m]  # NaN sorts last.
    multiplied = p[ascending] * np.arange(m, 0, -1)
    p[ascending] = np.minimum(np.maximum.accumulate(multiplied), 1)
    adjusted: list[float] = p.tolist()
    return adjusted

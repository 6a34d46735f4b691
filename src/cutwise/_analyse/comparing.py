"""Whether two AUCs differ: on the same cases, or on separate samples."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import special

from cutwise._analyse import areas
from cutwise._analyse.score_interval import roc_model, score_limits
from cutwise._analyse.spread import Spread, design_notes, row_moments, spread
from cutwise._analyse.weights import independent_units
from cutwise._base import options, text, threads
from cutwise._base.arrays import Floats
from cutwise._base.errors import InputError
from cutwise._base.results import Estimate, Result, result
from cutwise._count.counts import ScoreCounts, tally_of
from cutwise._count.ranges import Rows
from cutwise._count.scale import Scale
from cutwise._count.sorting import order
from cutwise._count.tally import Origin, Tally, in_memory
from cutwise._read.cases import Cases, read_cases

_FEW_MISPLACED = 4
_TOO_EAGER = (
    "With so few cases for such an AUC, DeLong's test finds differences too readily. Do not rely "
    "on a borderline p-value."
)


@result
class Comparison(Result):
    """`difference` is AUC a minus AUC b. `p_value` is two-sided, against no difference."""

    difference: Estimate
    statistic: float
    p_value: float
    auc_a: float
    auc_b: float
    n_dropped: int = 0

    def __str__(self) -> str:
        a, b = text.numbers(self.auc_a, self.auc_b)
        dropped = f" ({text.plural(self.n_dropped, 'row')} dropped)" if self.n_dropped else ""
        test = text.p_clause(self.p_value)
        return f"AUC {a} against {b}{dropped}, {test}\nDifference {self.difference}"


def _comparison(
    tallies: Sequence[Tally], variance: float, df: float, confidence: float, *, same: bool = False
) -> Comparison:
    a, b = values = [areas.roc_area(tally) for tally in tallies]
    quantile = -float(special.stdtrit(df, (1 - confidence) / 2))
    std_error = scale = math.sqrt(variance)
    notes = tuple(dict.fromkeys(n for tally in tallies for n in design_notes(tally, variance)))
    if std_error < 1e-12 and (not same or a in (0, 1)):
        # Perfect or constant scores have no DeLong variance, but are not known without error.
        spreads: list[Spread] = [areas.roc_area_spread(tally)[1] for tally in tallies]
        limits = [
            score_limits(v, s, roc_model(s), confidence)
            for v, s in zip(values, spreads, strict=True)
        ]
        reach = [max(v - low, high - v) for v, (low, high) in zip(values, limits, strict=True)]
        scale = math.hypot(*reach) / quantile
        notes += ("DeLong's variance is zero here, so each AUC's own interval stands in for it.",)
    elif not same and any(
        min(independent_units(t)) * min(v, 1 - v) < _FEW_MISPLACED
        for t, v in zip(tallies, values, strict=True)
    ):
        notes += (_TOO_EAGER,)
    statistic = (a - b) / scale if scale else 0.0
    low, high = np.clip([a - b - quantile * scale, a - b + quantile * scale], -1, 1).tolist()
    difference = Estimate(a - b, low, high, std_error, "delong", confidence, notes)
    return Comparison(difference, statistic, 2 * float(special.stdtr(df, -abs(statistic))), a, b)


def compare_cases(cases: Cases, directions: Sequence[bool], confidence: float) -> Comparison:
    """Paired DeLong: the variance of the difference between each case's two placements."""

    def place(which: int) -> tuple[Tally, Rows, Floats]:
        scale = Scale(cases.scores[which].dtype, directions[which])
        keys = scale.keys(cases.scores[which])
        rows = Rows(keys, cases.positive, cases.frequency, cases.weight, cases.cluster)
        index = order(keys)
        ranked = rows.take(index)
        design = {"weighted": cases.weight is not None, "n_clusters": cases.n_clusters}
        tally = in_memory([ranked], scale, origin=Origin(cases.pos_label), **design)
        tally.require("a comparison")
        ((u, v),) = tally.fold(
            lambda block: areas.placements(block, tally.pos.mass, tally.neg.mass)
        )
        cells, placed = ranked.cells(), np.empty(len(index))
        placed[index] = np.where(ranked.positive, u[cells], v[cells])
        return tally, rows, placed

    (tally_a, rows, a), (tally_b, _, b) = threads.each(place, [0, 1])
    variance = spread(tally_a, [row_moments(rows, a - b)]).variance
    found = _comparison(
        [tally_a, tally_b], variance, math.inf, confidence, same=np.allclose(a, b, 0, 1e-12)
    )
    return replace(found, n_dropped=cases.n_dropped)


def compare(
    y_true: Any,
    score_a: Any,
    score_b: Any,
    *,
    pos_label: Any = None,
    lower_is_positive: bool | tuple[bool, bool] = False,
    frequency: Any = None,
    sample_weight: Any = None,
    cluster: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence: float = 0.95,
) -> Comparison:
    """Compare the AUCs of two scores on the same cases (DeLong et al. 1988; Obuchowski 1997).

    The options are those of `tabulate`. `lower_is_positive` may be a pair, one flag for each
    score. When dropping, the rows that are complete in both scores are used.
    """
    confidence = options.share(confidence, "confidence")
    flags = (
        lower_is_positive
        if isinstance(lower_is_positive, tuple | list)
        else [lower_is_positive] * 2
    )
    if len(flags) != 2:
        raise InputError("lower_is_positive must be one flag, or a pair with one for each score.")
    directions = [options.flag(flag, "lower_is_positive") for flag in flags]
    cases = read_cases(
        y_true,
        {"score_a": score_a, "score_b": score_b},
        pos_label=pos_label,
        frequency=frequency,
        sample_weight=sample_weight,
        cluster=cluster,
        missing=missing,
    )
    return compare_cases(cases, directions, confidence)


def compare_unpaired(
    counts_a: ScoreCounts, counts_b: ScoreCounts, *, confidence: float = 0.95
) -> Comparison:
    """Compare the AUCs of two independent samples, by Welch's t on DeLong's variances."""
    tallies = [tally_of(counts_a), tally_of(counts_b)]
    confidence = options.share(confidence, "confidence")
    for tally in tallies:
        tally.require("a comparison")
    variances = [areas.roc_area_spread(tally)[1].variance for tally in tallies]
    sizes = [t.n_clusters or t.pos.effective + t.neg.effective for t in tallies]
    total, df = sum(variances), math.inf
    if total > 0:
        df = 1 / sum((v / total) ** 2 / (n - 1) for v, n in zip(variances, sizes, strict=True))
    found = _comparison(tallies, total, df, confidence)
    return replace(found, n_dropped=counts_a.n_dropped + counts_b.n_dropped)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding stays at the level used."""
    p = np.array(p_values, np.float64)
    ranked = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[ranked] = np.minimum(np.maximum.accumulate(p[ranked] * np.arange(len(ranked), 0, -1)), 1)
    adjusted: list[float] = p.tolist()
    return adjusted

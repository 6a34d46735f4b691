"""The difference in any statistic between two scores on the same cases."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse import bootstrap_diagnostics
from cutwise._analyse.bootstrap import as_number, percentiles
from cutwise._analyse.comparison import Comparison, p_value_of, recovered
from cutwise._analyse.resampling import Resampler, each_resample, repeated
from cutwise._base.arrays import Array, Floats, Seed
from cutwise._base.errors import UnattainableError
from cutwise._base.estimate import Estimate
from cutwise._count.origin import Origin
from cutwise._count.ranges import Rows
from cutwise._count.scale import Scale
from cutwise._count.sorted_counts import SortedCounts, from_sorted_rows
from cutwise._count.sorting import order
from cutwise._read.cases import Cases


class Ranked(NamedTuple):
    """One score's sample, and where each of its rows is among the cases."""

    sample: SortedCounts
    rows: Rows
    positions: Array

    @classmethod
    def of(cls, rows: Rows, scale: Scale, origin: Origin) -> "Ranked":
        index = order(rows.keys)
        in_order = rows.take(index)
        sample = from_sorted_rows(in_order, scale, origin)
        sample.require("a comparison")
        return cls(sample, in_order, index)

    def resample(self, times: Array) -> SortedCounts:
        own = times[self.positions] if self.rows.cluster is None else times
        return from_sorted_rows(repeated(self.rows, own), self.sample.scale, self.sample.origin)


def _rows_of_score(cases: Cases, score: int, lower_is_positive: bool) -> tuple[Rows, Scale]:
    """In the cases' own order."""
    scale = Scale(cases.scores[score].dtype, lower_is_positive)
    keys = scale.keys(cases.scores[score])
    return Rows(keys, cases.positive, cases.frequency, cases.weight, cases.cluster), scale


def resampled_pairs(
    rows: Rows, both: Callable[[Array], list[float]], n_resamples: int, rng: Seed
) -> Floats:
    """A row for each score. The classes are drawn together, in case the prevalence matters."""
    return np.array(each_resample(Resampler(rows, stratify=False), both, n_resamples, rng)).T


def _correlation(resampled: Floats) -> float:
    a, b = resampled[:, np.isfinite(resampled).all(axis=0)]
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 1 and np.ptp(a) and np.ptp(b) else 0.0


def _at_level(found: Estimate, z: float) -> tuple[float, float, float]:
    """Its value and limits, stretched to the level of z if it has another."""
    stretch = z / -float(special.ndtri((1 - found.confidence) / 2))
    value = found.value
    return value, value + stretch * (found.low - value), value + stretch * (found.high - value)


def from_resamples(
    measure: str, sample: SortedCounts, own: Sequence[object], resampled: Floats, confidence: float
) -> Comparison:
    """`own` has each score's statistic on the sample itself: a number or an `Estimate`."""
    a, b = map(as_number, own)
    value, z = a - b, -float(special.ndtri((1 - confidence) / 2))
    with np.errstate(invalid="ignore"):
        found = percentiles(sample, value, resampled[0] - resampled[1], confidence)
    limits = [found.low, found.high]
    if not math.isnan(found.low):
        limits += [value - z * found.std_error, value + z * found.std_error]
    notes = found.notes
    estimates = [one for one in own if isinstance(one, Estimate) and not math.isnan(one.low)]
    if len(estimates) == 2:  # Their own limits allow for cases that no resample can draw.
        first, second = (_at_level(one, z) for one in estimates)
        limits += recovered(first, second, _correlation(resampled))
        kept = [note for note in notes if getattr(note, "code", "") != "resamples_alike"]
        notes = tuple(dict.fromkeys([*kept, *estimates[0].notes, *estimates[1].notes]))
    elif bootstrap_diagnostics.has_a_small_class(sample):
        notes += (bootstrap_diagnostics.ABSENT_CASES,)

    low = high = p_value = math.nan
    if (limits := [one for one in limits if not math.isnan(one)]) and not math.isnan(value):
        low, high = min(value, *limits), max(value, *limits)
        p_value = p_value_of(value, low, high, confidence)
    difference = replace(found, low=low, high=high, notes=notes)
    return Comparison._of(measure, (a, b), difference, p_value)


def compare_statistic(
    cases: Cases,
    origins: Sequence[Origin],
    directions: Sequence[bool],
    statistic: Callable[[SortedCounts], object],
    confidence: float,
    n_resamples: int,
    rng: Seed,
) -> Comparison:
    scores = [_rows_of_score(cases, i, directions[i]) for i in (0, 1)]
    pair = [Ranked.of(*score, origin) for score, origin in zip(scores, origins, strict=True)]
    own = [statistic(one.sample) for one in pair]

    def both(times: Array) -> list[float]:
        try:
            return [as_number(statistic(one.resample(times))) for one in pair]
        except UnattainableError:
            return [math.nan, math.nan]

    resampled = resampled_pairs(scores[0][0], both, n_resamples, rng)
    found = from_resamples("statistic", pair[0].sample, own, resampled, confidence)
    return replace(found, n_dropped=cases.n_dropped)

"""The mean of the classes' areas, with an interval that allows for their sharing the same cases.

The variance is by linearisation: a case's influence on the mean is the sum of its influences on
each class's area, as in DeLong et al. (1988) for several scores. A variance alone says too little
of a rare or a nearly perfect class. So the limits are recovered from each class's own (MOVER; Zou
and Donner 2008), with the covariances added.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse import areas
from cutwise._analyse.area_intervals import unseen_share
from cutwise._analyse.design import ByClass, design_of
from cutwise._analyse.variance import ClassMoments, bessel
from cutwise._base.arrays import Floats, dot
from cutwise._base.estimate import Estimate
from cutwise._count.class_counts import ClassCounts
from cutwise._count.ranges import Block
from cutwise._count.sorted_counts import SortedCounts

AVERAGES = "macro", "weighted"
AREAS = "auc", "average_precision"


class _Term(NamedTuple):
    """One class's area."""

    estimate: Estimate
    residuals: Floats
    """What each unit adds to its error."""
    shares: Floats
    """Each unit's share of its positives."""
    optimism: float = 0.0


class _Mean:
    """Sums over the classes, so that memory does not grow with their number."""

    def __init__(self, copies: Floats | float) -> None:
        self.copies = copies
        self.weight = self.total = self.optimism = 0.0
        self.below = self.above = self.own_variances = 0.0
        self.residuals: Floats = np.zeros(1)
        self.shares: Floats = np.zeros(1)
        self.valued_shares: Floats = np.zeros(1)

    def _squares(self, of_units: Floats) -> float:
        """A row that stands for f independent cases gives each of them 1/f of its sum."""
        return dot(of_units, of_units / self.copies)

    def add(self, weight: float, term: _Term) -> None:
        own = term.estimate
        # A class that is too small for an interval could have any area.
        low, high = (0.0, 1.0) if math.isnan(own.low) else (own.low, own.high)
        self.weight += weight
        self.total += weight * own.value
        self.optimism += weight * term.optimism
        self.below += (weight * (own.value - low)) ** 2
        self.above += (weight * (high - own.value)) ** 2
        self.own_variances += weight**2 * self._squares(term.residuals)
        self.residuals = self.residuals + weight * term.residuals
        self.shares = self.shares + weight * term.shares
        self.valued_shares = self.valued_shares + weight * own.value * term.shares

    def estimate(
        self, confidence: float, n_units: float, notes: tuple[str, ...], *, by_size: bool
    ) -> Estimate:
        value, residuals = self.total / self.weight, self.residuals
        if by_size:  # The weights are estimates too: each positive pulls towards its class's area.
            residuals = residuals + self.valued_shares - value * self.shares
        variance = self._squares(residuals)
        t = float(special.stdtrit(max(n_units - 1, 1), (1 - confidence) / 2))
        covariances = t**2 * max(0.0, variance - self.own_variances)
        low = value - (math.sqrt(self.below + covariances) + self.optimism) / self.weight
        high = value + math.sqrt(self.above + covariances) / self.weight
        # A kind of case that the sample lacks may fail in all its labels at once, and no covariance
        # shows that. The positives are worth Kish's effective number of units.
        absent = unseen_share(self.weight**2 / self._squares(self.shares), confidence)
        low, high = min(low, value * (1 - absent)), max(high, value + (1 - value) * absent)
        std_error = math.sqrt(variance) / self.weight
        return Estimate(value, max(low, 0.0), min(high, 1.0), std_error, "mover", confidence, notes)


def _residuals(
    sample: SortedCounts, parts: ClassMoments, centres: ByClass, sizes: ByClass
) -> Floats:
    """Each unit's influence on an area, scaled by Bessel's correction within each class."""
    total = np.zeros(sample.n_clusters)
    for part, cases, centre, n in zip(parts, (sample.pos, sample.neg), centres, sizes, strict=True):
        assert part.clusters is not None
        masses, sums = part.clusters
        total += (sums - centre * masses) * (math.sqrt(bessel(max(n, 2))) / cases.mass)
    return total


def _precision_of_the_others(own: float, if_alone: float, block: Block) -> float:
    others = block.tp + block.fp - own
    precision = np.divide(
        np.maximum(block.tp - own, 0), others, np.full(len(others), if_alone), where=others > 0
    )
    return dot(block.pos, precision)


def _optimism(sample: SortedCounts, area: float) -> float:
    """Each positive counts towards the precision at its own score, which flatters a small class.

    A single class's interval is wide enough for that. But unlike an error, it does not average out.
    """
    kernel = partial(_precision_of_the_others, sample.pos.sq / sample.pos.mass, area)
    return max(0.0, area - math.fsum(sample.fold(kernel)) / sample.pos.mass)


def _terms(sample: SortedCounts, sizes: ByClass, own: Mapping[str, Estimate]) -> dict[str, _Term]:
    auc, (of_auc,) = areas.roc_influence(sample)
    precision, _, (of_precision,) = areas.pr_influence(sample, None, [])
    assert of_auc[0].clusters is not None
    shares = of_auc[0].clusters[0] / sample.pos.mass
    return {
        "auc": _Term(own["auc"], _residuals(sample, of_auc, ByClass(auc, auc), sizes), shares),
        "average_precision": _Term(
            own["average_precision"],
            _residuals(sample, of_precision, ByClass(precision, 0.0), sizes),
            shares,
            _optimism(sample, precision),
        ),
    }


def class_means(
    counts: ClassCounts, estimates: Mapping[object, Mapping[str, Estimate]], confidence: float
) -> dict[str, dict[str, Estimate]]:
    """For each of `AVERAGES` and `AREAS`, from the areas of the classes that have them."""
    if not estimates:
        nan = math.nan
        undefined = Estimate(nan, nan, nan, nan, "undefined", confidence)
        return {average: dict.fromkeys(AREAS, undefined) for average in AVERAGES}
    means = {kind: {area: _Mean(counts._copies_of_units) for area in AREAS} for kind in AVERAGES}
    for name, own in estimates.items():
        sample, design = counts._by_unit(name), design_of(counts[name]._sorted)
        for area, term in _terms(sample, design.units_in_classes(), own).items():
            means["macro"][area].add(1.0, term)
            means["weighted"][area].add(sample.prevalence, term)
    notes = design.interval_notes()
    return {
        kind: {
            area: mean.estimate(confidence, design.n_units, notes, by_size=kind == "weighted")
            for area, mean in own.items()
        }
        for kind, own in means.items()
    }

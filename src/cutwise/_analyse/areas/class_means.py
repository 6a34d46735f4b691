"""The mean of the classes' areas, with an interval that allows for their sharing the same cases.

The variance is by linearisation: a case's influence on the mean is the sum of its influences on
each class's area, as in DeLong et al. (1988) for several scores. A variance alone says too little
of a rare or a nearly perfect class. So the limits are recovered from each class's own (MOVER; Zou
and Donner 2008), with the covariances added.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from cutwise._analyse.areas import kernels as areas
from cutwise._analyse.areas.intervals import unseen_share
from cutwise._base.arrays import Floats, dot
from cutwise._base.estimate import Estimate
from cutwise._count.classes.counts import ClassCounts
from cutwise._count.ranges import Block
from cutwise._count.sorted_counts import SortedCounts
from cutwise._count.unit_sums import Addition, Window, joined
from cutwise._count.units import Term, by_unit, products_of
from cutwise._design.declared import design_of
from cutwise._design.variance import ByClass, bessel

AVERAGES = "macro", "weighted"
AREAS = "auc", "average_precision"


class _Class(NamedTuple):
    """What the means need of one class. Lists have an entry for each of `AREAS`."""

    name: object
    prevalence: float
    estimates: list[Estimate]
    variances: list[float]
    """Each area's own, as the sum of its units' squared errors."""
    optimism: list[float]


def _mean(
    classes: Sequence[_Class],
    weights: Floats,
    area: int,
    squares: tuple[float, float],
    n_units: float,
    notes: tuple[str, ...],
) -> Estimate:
    """`squares` are the sums of those of the units' errors, and of their shares of positives."""
    variance, of_shares = squares
    own = [one.estimates[area] for one in classes]
    confidence, values = own[0].confidence, np.array([one.value for one in own])
    # A class that is too small for an interval could have any area.
    lows = np.nan_to_num([one.low for one in own], nan=0.0)
    highs = np.nan_to_num([one.high for one in own], nan=1.0)
    value = _weighted_mean(values, weights)
    below, above = (dot(weights**2, (values - limits) ** 2) for limits in (lows, highs))
    own_variances = dot(weights**2, np.array([one.variances[area] for one in classes]))
    optimism = dot(weights, np.array([one.optimism[area] for one in classes]))

    t = float(special.stdtrit(max(n_units - 1, 1), (1 - confidence) / 2))
    covariances, total = t**2 * max(0.0, variance - own_variances), float(weights.sum())
    low = value - (math.sqrt(below + covariances) + optimism) / total
    high = value + math.sqrt(above + covariances) / total
    # A kind of case that the sample lacks may fail in all its labels at once, and no covariance
    # shows that. The positives are worth Kish's effective number of units.
    absent = unseen_share(total**2 / of_shares, confidence)
    low, high = min(low, value * (1 - absent)), max(high, value + (1 - value) * absent)
    std_error = math.sqrt(variance) / total
    return Estimate(value, max(low, 0.0), min(high, 1.0), std_error, "mover", confidence, notes)


def _weighted_mean(values: Floats, weights: Floats) -> float:
    return math.fsum(weights * values) / math.fsum(weights)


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
    return max(0.0, area - math.fsum(sample.fold_coarsely(kernel)) / sample.pos.mass)


def _is_positive(block: Block) -> tuple[Floats, Floats]:
    return np.ones(len(block.keys)), np.zeros(len(block.keys))


def _bessel(sample: SortedCounts) -> Floats:
    """The root of Bessel's correction, within each class."""
    return np.sqrt([bessel(max(n, 2)) for n in design_of(sample).units_in_classes()])


def _class(name: object, sample: SortedCounts, own: Mapping[str, Estimate]) -> _Class:
    design, scales = design_of(sample), _bessel(sample)
    auc, of_auc = areas.roc_influence(sample)
    precision, _, of_precision = areas.pr_influence(sample, None, [])
    variances = [
        float(scales @ design.products(of_auc, ByClass(auc, auc)) @ scales),
        float(scales @ design.products(of_precision, ByClass(precision, 0.0)) @ scales),
    ]
    estimates, optimism = [own[area] for area in AREAS], [0.0, _optimism(sample, precision)]
    return _Class(name, sample.prevalence, estimates, variances, optimism)


def _errors(sample: SortedCounts, one: _Class, number: int) -> Term:
    """What each unit adds to each area's error, and then its share of the class's positives.

    An influence belongs to a sample's ranges, and these need not be those that `_class` was given.
    """
    design, scales = design_of(sample), _bessel(sample)
    auc, precision = (area.value for area in one.estimates)
    pos, neg = sample.pos.mass, sample.neg.mass
    factors = ByClass(scales[0] / pos, scales[1] / neg)
    terms = [
        design.errors(partial(areas.placements, pos, neg), ByClass(auc, auc), factors),
        design.errors(
            areas.pr_influence(sample, None, [])[2].at_scores, ByClass(precision, 0.0), factors
        ),
        design.errors(_is_positive, ByClass(0.0, 0.0), ByClass(1 / pos, 0.0)),
    ]
    return Term(sample, partial(_numbered, number, [term.kernel for term in terms]), coarse=True)


def _numbered(
    number: int, kernels: Sequence[Callable[[Block], Addition]], block: Block
) -> Addition:
    """Each kernel's values in a column of its own. Zeros need not travel."""
    parts = []
    for column, kernel in enumerate(kernels, 3 * number):
        units, _, values = kernel(block)
        own = Addition(units, np.full(len(units), column, np.int32), values)
        parts.append(own if values.all() else own.take(np.flatnonzero(values != 0)))
    return joined(parts)


def _squares(sizes: Floats, pulls: Floats, window: Window) -> Floats:
    """For each of `AVERAGES`, the sum of squares of each of the three `_errors` of the mean."""
    n = len(window.ids)
    macro, weighted = sums = np.zeros((2, 3 * n))
    for units, columns, values in window.additions:
        number = columns // 3
        error = (columns - 3 * number).astype(np.int64)
        np.add.at(macro, slots := error * n + units, values)
        np.add.at(weighted, slots, sizes.take(number) * values)
        at = np.flatnonzero(error == 2)
        for area, pull in enumerate(pulls):
            np.add.at(weighted, area * n + units[at], pull[number[at]] * values[at])
    return products_of(sums.reshape(6, n)).diagonal().reshape(2, 3)


def class_means(
    counts: ClassCounts, estimates: Mapping[object, Mapping[str, Estimate]], confidence: float
) -> dict[str, dict[str, Estimate]]:
    """For each of `AVERAGES` and `AREAS`, from the areas of the classes that have them."""
    if not estimates:
        nan = math.nan
        undefined = Estimate(nan, nan, nan, nan, "undefined", confidence)
        return {average: dict.fromkeys(AREAS, undefined) for average in AVERAGES}
    classes = [_class(name, counts[name]._sorted, own) for name, own in estimates.items()]
    weights = {"macro": np.ones(len(classes))}
    weights["weighted"] = np.array([one.prevalence for one in classes])

    # The sizes are estimates too: each positive pulls that mean towards its class's area.
    sizes = weights["weighted"]
    values = np.array([[area.value for area in one.estimates] for one in classes]).T
    pulls = np.array([sizes * (own - _weighted_mean(own, sizes)) for own in values])
    terms = (_errors(counts._by_unit(one.name), one, i) for i, one in enumerate(classes))
    found = by_unit(terms, 6, partial(_squares, sizes, pulls), counts._samples.n_rows)
    squares = np.sum(found, axis=0).tolist()

    design = design_of(counts[classes[0].name]._sorted)
    n_units, notes = design.n_units, design.interval_notes()
    return {
        kind: {
            name: _mean(classes, weights[kind], area, (own[area], own[2]), n_units, notes)
            for area, name in enumerate(AREAS)
        }
        for kind, own in zip(AVERAGES, squares, strict=True)
    }

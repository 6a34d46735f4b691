"""Intervals for the rates of a confusion table.

A rate that is one proportion gets that proportion's limits. Any other is a function of the
sensitivity, the specificity and perhaps the sample's prevalence. It gets its extremes over the
ellipsoid whose half-axes reach those proportions' own limits: the method of variance estimates
recovery (MOVER), which stays sensible when a cell is zero.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cutwise._analyse.proportions import Proportion
from cutwise._analyse.rates import Cells
from cutwise._base.arrays import Floats, divide

TP, FP, FN, TN = np.eye(4)
PROPORTIONS = {
    "sensitivity": (TP, FN),
    "recall": (TP, FN),
    "fnr": (FN, TP),
    "specificity": (TN, FP),
    "fpr": (FP, TN),
    "precision": (TP, FP),
    "npv": (TN, FN),
    "accuracy": (TP + TN, FP + FN),
}
"""The cells that count as hits and as misses."""


class Limits(NamedTuple):
    low: float
    high: float
    std_error: float


class Table(NamedTuple):
    """The four cells, and the sum over independent units of each pair of cells' product."""

    cells: Floats
    gram: Floats
    heaviest: tuple[float, float] = (1.0, 1.0)
    """The largest weight that a positive could have, and a negative."""

    def proportion(self, hit: Floats, miss: Floats) -> Proportion:
        products = hit @ self.gram @ hit, miss @ self.gram @ miss, hit @ self.gram @ miss
        heaviest = (float((side * np.tile(self.heaviest, 2)).max()) for side in (hit, miss))
        return Proportion(hit @ self.cells, miss @ self.cells, *products, *heaviest)


def of_proportion(p: Proportion, tail: float, method: str) -> Limits:
    return Limits(float(p.lower(tail, method)), float(p.upper(tail, method)), float(p.std_error))


def of_f_measure(table: Table, beta: float, tail: float, method: str) -> Limits:
    """F is 2J / (1 + J) for a proportion J, which for F1 is tp / (tp + fp + fn)."""
    j = table.proportion(TP, 2 * (FP + beta**2 * FN) / (1 + beta**2))
    low, high, std_error = of_proportion(j, tail, method)
    return Limits(
        2 * low / (1 + low), 2 * high / (1 + high), float(2 * std_error / (1 + j.value) ** 2)
    )


@cache
def _sphere(dimensions: int) -> Floats:
    turn = np.radians(np.arange(0, 360, 0.5 if dimensions == 2 else 3))
    if dimensions == 2:
        return np.stack([np.cos(turn), np.sin(turn)])
    a, b = (angle.ravel() for angle in np.meshgrid(turn, np.radians(np.arange(-90, 91, 3))))
    return np.stack([np.cos(a) * np.cos(b), np.sin(a) * np.cos(b), np.sin(b)])


def of_function(
    rate: Callable[[Cells], Any], table: Table, prevalence: float | None, tail: float, method: str
) -> Limits:
    """MOVER limits. With no prevalence, the sample's is a third uncertain proportion."""
    pairs = [(TP, FN), (FP, TN), (TP + FN, FP + TN)][: 3 if prevalence is None else 2]
    shares = [table.proportion(*pair) for pair in pairs]
    centre = np.array([[p.value] for p in shares])
    low, high, std_error = np.array([of_proportion(p, tail, method) for p in shares]).T[..., None]
    gradients = np.array(
        [(1 - p.value) * hit - p.value * miss for p, (hit, miss) in zip(shares, pairs, strict=True)]
    )
    covariance = gradients @ table.gram @ gradients.T
    scale = np.sqrt(np.maximum(np.diag(covariance), 0))
    correlation = np.nan_to_num(divide(covariance, np.outer(scale, scale)), posinf=0, neginf=0)
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T

    def at(points: Floats) -> Any:
        tpr, fpr, *rest = np.clip(points, 0, 1)
        return rate(Cells(tpr, fpr, 1 - tpr, 1 - fpr).at(rest[0] if rest else prevalence))

    reach = root @ _sphere(len(pairs))
    found = at(centre + reach * np.where(reach > 0, high - centre, centre - low))
    step = 1e-5 * std_error * root
    with np.errstate(invalid="ignore"):
        slopes = (at(centre + step) - at(centre - step)) / 2e-5
    return Limits(float(np.nanmin(found)), float(np.nanmax(found)), math.hypot(*slopes))

"""A target for one rate: the cut that meets it on the sample, and where the true one may lie."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from scipy import special

from cutwise._analyse.rates.at_threshold import confusions_of
from cutwise._analyse.rates.confusion import Confusion
from cutwise._base import options, text
from cutwise._base.arrays import Array, Floats
from cutwise._base.errors import InputError
from cutwise._base.rates import FN, FP, TN, TP
from cutwise._count.cuts import Cuts, around
from cutwise._count.ranges import Masses
from cutwise._count.sorted_counts import SortedCounts

TargetName: TypeAlias = Literal["fpr", "specificity", "sensitivity", "alert_rate"]
TARGET_NAMES: tuple[TargetName, ...] = get_args(TargetName)

_FAR = special.ndtr(-6.0)
_MOST_NEARBY = 512
_ROUNDING = 1e-12  # So that a rate which equals its target in decimals meets it.


@lru_cache(maxsize=64)
def _binomial_quantiles(n: int, p: float, tails: tuple[float, ...]) -> Floats:
    """For each tail, the least k with P(Binomial(n, p) <= k) at least that. By bisection."""
    too_few, enough = np.full(len(tails), -1.0), np.full(len(tails), float(n))
    while (is_open := enough - too_few > 1).any():
        k = np.floor((too_few + enough) / 2)
        reaches = special.betaincc(k + 1, n - k, p) >= tails
        too_few = np.where(is_open & ~reaches, k, too_few)
        enough = np.where(is_open & reaches, k, enough)
    return enough


def tables_at(
    sample: SortedCounts, cuts: Cuts, positions: Sequence[int], prevalence: float | None
) -> list[Confusion]:
    masses = []
    for i in positions:
        called = Masses(*(float(column[i]) for column in cuts[1:]))
        rest = Masses(*(max(a - b, 0.0) for a, b in zip(sample.running[-1], called, strict=True)))
        masses.append((called, rest))
    return confusions_of(sample, [cuts.keys[i] for i in positions], masses, prevalence)


def table_at(sample: SortedCounts, cuts: Cuts, i: int, prevalence: float | None) -> Confusion:
    return tables_at(sample, cuts, [i], prevalence)[0]


class Target(NamedTuple):
    """At most this FPR or alert rate, or at least this specificity or sensitivity.

    Each is a *share* of some cases that are called positive, which rises as the threshold falls.
    """

    name: TargetName
    value: float

    @classmethod
    def checked(cls, name: object, value: object) -> Self:
        known = options.choice(
            "sensitivity" if name == "recall" else name, "A target", TARGET_NAMES
        )
        return cls(known, options.share(value, known))

    @classmethod
    def the_one_of(cls, **given: object) -> Self:
        stated = [(name, value) for name, value in given.items() if value is not None]
        if len(stated) != 1:
            raise InputError(f"Give one target: {', '.join(f'{name}=' for name in given)}.")
        return cls.checked(*stated[0])

    @property
    def key(self) -> str:
        """As it is typed after --at."""
        return f"{self.name}={self.value!r}"

    @classmethod
    def from_key(cls, key: str) -> Self:
        name, _, value = key.partition("=")
        return cls.checked(name.strip(), options.typed_number(value.strip(), f"The value in {key}"))

    def describe(self) -> str:
        words = {"fpr": "false positive rate", "alert_rate": "alert rate"}.get(self.name, self.name)
        side = "at most" if self.name in ("fpr", "alert_rate") else "at least"
        return f"{words} {side} {text.stated(self.value)}"

    @property
    def share(self) -> float:
        return options.complement(self.value) if self.name == "specificity" else self.value

    @property
    def is_floor(self) -> bool:
        """Whether the share must be reached, and not kept to."""
        return self.name == "sensitivity"

    @property
    def free_rate(self) -> str:
        """The rate that is best made high, given the target."""
        return "specificity" if self.is_floor else "sensitivity"

    def fixes(self, rate: str) -> bool:
        """Whether this rate is the target's own, under any name."""
        if self.is_floor:
            return rate in ("sensitivity", "recall", "fnr")
        if self.name == "alert_rate":
            return rate == "alert_rate"
        return rate in ("specificity", "fpr")

    def positives_part(self, prevalence: Any) -> Any:
        """The share is this times the TPR, plus the rest times the FPR."""
        return prevalence if self.name == "alert_rate" else float(self.is_floor)

    @property
    def _level(self) -> float:
        return self.share * (1 - _ROUNDING if self.is_floor else 1 + _ROUNDING)

    def _just_meeting(self, called: Floats, shares: Floats | float) -> Array:
        """Among cuts that call these rising shares, the position that just meets each share."""
        # The search leaves out one end, so that a share which no cut meets gets that end.
        others = called[:-1] if self.is_floor else called[1:]
        positions: Array = others.searchsorted(shares, side="right")
        return positions

    def free_rate_of(self, fp: Floats, tp: Floats, prevalence: float | None) -> float:
        """Given the masses at every cut, from calling nothing to calling everything."""
        neg, pos = float(fp[-1]), float(tp[-1])
        if self.name == "alert_rate":
            part = prevalence or pos / (pos + neg)
            called = part * (tp / pos) + (1 - part) * (fp / neg)
        else:  # It runs for each resample, and one class's part is 0.
            called = tp / pos if self.is_floor else fp / neg
        i = self._just_meeting(called, self._level)
        return float(1 - fp[i] / neg if self.is_floor else tp[i] / pos)

    def cuts_at(
        self, sample: SortedCounts, shares: Floats, prevalence: float | None
    ) -> tuple[Cuts, list[int]]:
        """Some cuts, and for each share the position of the one that just meets it."""
        part = self.positives_part(prevalence or sample.prevalence)
        per_tp = part / sample.pos.mass if part else 0.0
        per_fp = (1 - part) / sample.neg.mass if part < 1 else 0.0
        cuts = around(sample, per_tp, per_fp, shares)
        return cuts, self._just_meeting(per_tp * cuts.tp + per_fp * cuts.fp, shares).tolist()

    def best(self, sample: SortedCounts, prevalence: float | None) -> tuple[Cuts, int]:
        """Of the cuts with the best free rate, the one that is best for the target's own."""
        cuts, (i,) = self.cuts_at(sample, np.array([self._level]), prevalence)
        if self.name == "alert_rate":  # The alerts are a budget, and all of it is spent.
            return cuts, i
        if self.is_floor:
            other, level = Target("fpr", 0), cuts.fp[i] / sample.neg.mass * (1 + _ROUNDING)
        else:
            other, level = Target("sensitivity", 0), cuts.tp[i] / sample.pos.mass * (1 - _ROUNDING)
            level = level or -1.0  # With no positive to find, calling nothing is best.
        cuts, (i,) = other.cuts_at(sample, np.array([level]), prevalence)
        return cuts, i

    def size(self, at: Confusion) -> int:
        """The plain cases that would measure the share as well as the sample does at this table."""
        table = at._counted._table()
        if self.name != "alert_rate":
            size = table.proportion(*((TP, FN) if self.is_floor else (FP, TN))).effective_n
        elif at.prevalence is None:
            size = table.proportion(TP + FP, FN + TN).effective_n
        else:  # A mean of two rates, each shrunk by a hit and a miss so that it has a variance.
            tpr, fpr = table.proportion(TP, FN), table.proportion(FP, TN)
            parts = np.array([at.prevalence, 1 - at.prevalence])
            n = np.array([tpr.effective_n, fpr.effective_n])
            p = (np.array([tpr.value, fpr.value]) * n + 1) / (n + 2)
            size = (parts @ p) * (1 - parts @ p) / (parts**2 @ (p * (1 - p) / n))
        return max(1, math.floor(size + 1e-6))

    def windows(
        self, sample: SortedCounts, n: int, tails: Floats, prevalence: float | None
    ) -> tuple[Cuts, list[int], list[int]]:
        """For each tail, the strictest and the loosest cut that the true threshold could make.

        The true threshold calls a binomial number of the n cases, so this is the order-statistic
        interval for a quantile. Ties only make it safer.
        """
        key = tuple(tails.tolist())
        fewest = _binomial_quantiles(n, self.share, key)
        most = n - _binomial_quantiles(n, 1 - self.share, key)
        # Half a case of room keeps rounding from mattering.
        cuts, found = self.cuts_at(sample, np.append(fewest - 0.5, most + 0.5) / n, prevalence)
        return cuts, found[: len(tails)], found[len(tails) :]

    def span(self, table: Confusion) -> tuple[float, float]:
        """The shares of the sample between which any resample's threshold lies."""
        n, far = self.size(table), (float(_FAR),)
        (fewest,), (fewest_left,) = (
            _binomial_quantiles(n, p, far) for p in (self.share, 1 - self.share)
        )
        return (fewest - 0.5) / n, (n - fewest_left + 0.5) / n

    def nearby(self, sample: SortedCounts, table: Confusion) -> Cuts:
        """The cuts that just meet those shares, with the two that call nothing and everything."""
        shares = np.linspace(*self.span(table), _MOST_NEARBY)
        cuts, found = self.cuts_at(sample, shares, table.prevalence)
        return cuts.take(np.unique([0, *found, len(cuts.keys) - 1]))

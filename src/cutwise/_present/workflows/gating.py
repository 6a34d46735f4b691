"""A release gate: is the new score shown to be no worse than the old, by more than a margin?

That is a test of non-inferiority (Blackwelder 1982), read off the paired comparison's interval.
The gate opens only if every comparison passes, so their level needs no split (Berger 1982).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cutwise._analyse.comparison import Comparison
from cutwise._analyse.design import design_of
from cutwise._base import options, text
from cutwise._base.errors import InputError
from cutwise._base.fields import Fields
from cutwise._count.sorted_counts import SortedCounts
from cutwise._present.evaluation import Evaluation


def checked_margin(margin: float, scores: Sequence[str]) -> float:
    """To be called before the data is read."""
    if len(scores) != 2:
        raise InputError("--no-worse-by needs --score twice: the new score, and then the old.")
    return options.share(margin, "--no-worse-by") if margin else 0.0


def unseen_loss(samples: Sequence[SortedCounts], of_aucs: Comparison, confidence: float) -> float:
    """The AUC that the new score could lose on a rare kind of case that the sample lacks.

    The variance cannot see such a kind. With k cases expected it is absent with chance exp(-k),
    and each of them can lose no more than the pairs that the old score wins.
    """
    expected = -math.log((1 - confidence) / 2)
    size = min(min(design_of(sample).tail_sizes()) for sample in samples)
    return of_aucs.value_b * expected / (size + expected)


class Trial(NamedTuple):
    target: str | None
    """None for the AUC."""
    comparison: Comparison
    low: float
    """The least that the difference could be."""


class Gate(NamedTuple):
    new: str
    old: str
    margin: float
    trials: list[Trial]
    n_unscored: int
    """Rows that the old score has and the new one lacks. It may fail on just those."""

    @classmethod
    def of(cls, found: Evaluation, margin: float) -> "Gate":
        (((new, old), of_aucs),) = found.comparisons.items()
        trials = [
            Trial(target, one, one.difference.low)
            for (*_, target), one in found.rate_comparisons.items()
            if target
        ]
        if not trials:
            samples = [score._sample for score in found.scores.values()]
            loss = unseen_loss(samples, of_aucs, found.confidence)
            trials = [Trial(None, of_aucs, of_aucs.difference.low - loss)]
        n_unscored = of_aucs.n_dropped - found.scores[old]._sample.n_dropped
        return cls(new, old, margin, trials, n_unscored)

    def _passes(self, trial: Trial) -> bool:
        return trial.low >= -self.margin  # False if there is no interval.

    @property
    def is_open(self) -> bool:
        return not self.n_unscored and all(map(self._passes, self.trials))

    def to_dict(self) -> Fields:
        tests = [
            {
                "measure": trial.comparison.measure,
                "target": trial.target,
                "difference": trial.comparison.difference,
                "low": trial.low,
                "passed": self._passes(trial),
            }
            for trial in self.trials
        ]
        return {
            "passed": self.is_open,
            "margin": self.margin,
            "n_unscored": self.n_unscored,
            "tests": tests,
        }

    def _finding(self, trial: Trial) -> str:
        target, one, low = trial
        what = "AUC" if target is None else f"{one.measure} at {target}"
        allowing = ", allowing for rare cases that the sample may lack" if target is None else ""
        if self._passes(trial):
            return f"In {what}, the difference is at least {text.number(low)}{allowing}."
        if one.difference.high < -self.margin:
            return f"In {what}, it is worse by at least {text.number(-one.difference.high)}."
        return (
            f"In {what}, the difference could be as low as {text.number(low)}{allowing}. More "
            "cases might decide it."
        )

    def sentences(self) -> list[str]:
        claim = f"shown to be within {self.margin:g} of {self.old}, or better."
        opening = f"Gate failed: {self.new} is not {claim}"
        if self.is_open:
            opening = f"Gate passed: {self.new} is {claim}"
        if self.n_unscored:
            rows = text.plural(self.n_unscored, "row")
            return [
                opening,
                f"It is missing in {rows} where {self.old} is not. Fill in the score that such a "
                "case would get in use.",
            ]
        return [opening, *map(self._finding, self.trials)]

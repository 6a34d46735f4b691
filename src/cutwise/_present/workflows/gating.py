"""A release gate: is the new score shown to be no worse than the old, by more than a margin?

That is a test of non-inferiority (Blackwelder 1982), read off the paired comparison's interval.
The gate opens only if every comparison passes, so their level needs no split (Berger 1982).
"""

from collections.abc import Sequence
from typing import NamedTuple

from cutwise._analyse.comparison import Comparison
from cutwise._base import options, text
from cutwise._base.errors import InputError
from cutwise._base.fields import Fields
from cutwise._present.evaluation import Evaluation


def checked_margin(margin: float, scores: Sequence[str]) -> float:
    """To be called before the data is read."""
    if len(scores) != 2:
        raise InputError("--no-worse-by needs --score twice: the new score, and then the old.")
    return options.share(margin, "--no-worse-by") if margin else 0.0


class Gate(NamedTuple):
    new: str
    old: str
    margin: float
    comparisons: dict[str | None, Comparison]
    """At each target, or else of the AUCs, under None."""

    @classmethod
    def of(cls, found: Evaluation, margin: float) -> "Gate":
        (((new, old), of_aucs),) = found.comparisons.items()
        at_targets: dict[str | None, Comparison] = {
            target: one for (*_, target), one in found.rate_comparisons.items() if target
        }
        return cls(new, old, margin, at_targets or {None: of_aucs})

    def _passes(self, one: Comparison) -> bool:
        return one.difference.low >= -self.margin  # False if there is no interval.

    @property
    def is_open(self) -> bool:
        return all(map(self._passes, self.comparisons.values()))

    def to_dict(self) -> Fields:
        tests = [
            {
                "measure": one.measure,
                "target": target,
                "difference": one.difference,
                "passed": self._passes(one),
            }
            for target, one in self.comparisons.items()
        ]
        return {"passed": self.is_open, "margin": self.margin, "tests": tests}

    def _finding(self, target: str | None, one: Comparison) -> str:
        what, found = "AUC" if target is None else f"{one.measure} at {target}", one.difference
        if self._passes(one):
            return f"In {what}, the difference is at least {text.number(found.low)}."
        if found.high < -self.margin:
            return f"In {what}, it is worse by at least {text.number(-found.high)}."
        return (
            f"In {what}, the difference could be as low as {text.number(found.low)}, and more "
            "cases might decide it."
        )

    def sentences(self) -> list[str]:
        claim = f"shown to be within {self.margin:g} of {self.old}, or better."
        opening = f"Gate failed: {self.new} is not {claim}"
        if self.is_open:
            opening = f"Gate passed: {self.new} is {claim}"
        return [opening, *(self._finding(*pair) for pair in self.comparisons.items())]

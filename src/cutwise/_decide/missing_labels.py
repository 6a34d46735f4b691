"""Labels that are missing where a rule makes one kind of call, as when only alerts are reviewed."""

import math
from typing import NamedTuple

from scipy import special

from cutwise._analyse.confusion import Confusion
from cutwise._base import text
from cutwise._count.counts import tabulate, tally_of
from cutwise._count.tally import Tally
from cutwise._decide.goal import Bounds, LimitGoal

_LEVEL = 0.01


class MissingLabels(NamedTuple):
    """Cases with a score and no label, by the rule's call, beside the labelled cases' table."""

    called: float
    uncalled: float
    tally: Tally
    table: Confusion

    @classmethod
    def at(cls, tally: Tally, edge: int, table: Confusion) -> "MissingLabels":
        called, uncalled = tally.unlabelled(edge) if tally.unlabelled else (0, 0)
        return cls(called, uncalled, tally, table)

    @property
    def _labelled_calls(self) -> float:
        """The share of labelled cases that the rule calls positive."""
        return float((self.table.tp + self.table.fp) / sum(self.table._cells))

    @property
    def depend_on_call(self) -> bool:
        """Whether they differ from the labelled in their share called positive (Yates's test)."""
        m, n = self.called + self.uncalled, self.tally.pos.n + self.tally.neg.n
        if not m:
            return False
        pooled = (self.called + n * self._labelled_calls) / (m + n)
        gap = abs(self.called / m - self._labelled_calls) - (1 / m + 1 / n) / 2
        variance = pooled * (1 - pooled) * (1 / m + 1 / n)
        return gap > 0 and gap > -float(special.ndtri(_LEVEL / 2)) * math.sqrt(variance)

    @property
    def are_many(self) -> bool:
        """Over a tenth as many as the smaller class has, to which they might all belong."""
        smaller = min(cases.n for cases in (self.tally.pos, self.tally.neg) if cases.n)
        return self.called + self.uncalled > smaller / 10

    def __str__(self) -> str:
        return (
            f"Labels are missing for {text.count(self.called)} cases that the rule calls positive "
            f"and {text.count(self.uncalled)} that it calls negative, which is not at random."
        )

    def whatever_they_are(self, goal: LimitGoal, found: Bounds, tail: float) -> Bounds:
        """Bounds that hold for any labels: a limited rate is best if all the calls are right."""
        if not self.tally.even or self.tally.n_clusters:
            return found._replace(low=0.0, high=1.0)
        weight = self.tally.pos.heaviest or self.tally.neg.heaviest if self.tally.weighted else 1
        tp, fp, fn, tn = (round(cell / weight) for cell in self.table._cells)
        all_right = tp + self.called, fp, fn, tn + self.uncalled
        all_wrong = tp, fp + self.called, fn + self.uncalled, tn
        extremes = []
        for cells in all_right, all_wrong:
            filled = tally_of(tabulate([1, 0, 1, 0], [1, 1, 0, 0], frequency=cells))
            extremes.append(goal._bounds(filled, filled.scale.edge(1), tail, "case"))
        best, worst = extremes
        low, high = (worst.low, best.high) if goal._is_floor else (best.low, worst.high)
        return found._replace(low=low, high=high)

"""Labels that are missing where a rule makes one kind of call, as when only alerts are reviewed.

That is verification bias (Begg and Greenes 1983). A check then gives bounds that hold for any
labels which those cases could have (Manski 1989).
"""

from typing import NamedTuple

import numpy as np

from cutwise._analyse.confusion import Confusion
from cutwise._analyse.design import design_of
from cutwise._analyse.proportions import p_value_of_two
from cutwise._analyse.rates import RATES, Cells
from cutwise._base.messages import Message
from cutwise._count.counts import sorted_counts_of, tabulate
from cutwise._count.sorted_counts import SortedCounts
from cutwise._decide.goal import Bounds, LimitGoal

_LEVEL = 0.01
_NOT_AT_RANDOM = (
    "Labels are missing for {called:count} cases that the rule calls positive and "
    "{uncalled:count} that it calls negative, which is not at random. "
)


class MissingLabels(NamedTuple):
    """Cases with a score and no label, by the rule's call, beside the labelled cases' table."""

    called: float
    uncalled: float
    sample: SortedCounts
    table: Confusion

    @classmethod
    def at(cls, sample: SortedCounts, edge: int, table: Confusion) -> "MissingLabels":
        called, uncalled = sample.unlabelled(edge) if sample.unlabelled else (0, 0)
        return cls(called, uncalled, sample, table)

    @property
    def depend_on_call(self) -> bool:
        """Whether they differ from the labelled cases in their share called positive."""
        m = self.called + self.uncalled
        if not m:
            return False
        counted = self.table._counted
        labelled_share = float((counted.tp + counted.fp) / sum(counted._cells))
        return p_value_of_two(self.called / m, m, labelled_share, self.sample.n) < _LEVEL

    @property
    def are_many(self) -> bool:
        """Over a tenth as many as the smaller class has, to which they might all belong."""
        smaller = min(cases.n for cases in (self.sample.pos, self.sample.neg) if cases.n)
        return self.called + self.uncalled > smaller / 10

    def _note(self, consequence: str) -> Message:
        template = _NOT_AT_RANDOM + consequence
        return Message("labels_not_at_random", template, called=self.called, uncalled=self.uncalled)

    def note_on_choosing(self) -> Message:
        return self._note(
            "So the labelled cases are not like future ones, and the guarantee may not hold. "
            "Label a random sample of the rest, and give {option.sample_weight}."
        )

    def note_on_checking(self) -> Message:
        return self._note(
            "The bounds allow for any labels that those cases could have. To narrow them, label a "
            "random sample of each kind of call, weight it to stand for the rest, and remove the "
            "unlabelled rows."
        )

    def _filled(self, weight: float) -> tuple[Cells, Cells]:
        """The table if all the unlabelled calls are right, and if all are wrong."""
        tp, fp, fn, tn = self.table._counted._cells
        called, uncalled = weight * self.called, weight * self.uncalled
        return Cells(tp + called, fp, fn, tn + uncalled), Cells(tp, fp + called, fn + uncalled, tn)

    def whatever_they_are(self, goal: LimitGoal, found: Bounds, tail: float) -> Bounds:
        """Bounds that hold for any labels: a limited rate is best if all the calls are right."""
        if not design_of(self.sample).is_exact(across_classes=True):
            return self._shifted(goal, found)
        weight = max(self.sample.pos.heaviest, self.sample.neg.heaviest)

        def bounds_of(cells: Cells) -> Bounds:
            """A table is a sample of four rows, in which a score of 1 is a positive call."""
            cases = np.round(np.divide(cells, weight))
            filled = sorted_counts_of(tabulate([1, 0, 1, 0], [1, 1, 0, 0], frequency=cases))
            return goal._bounds(filled, filled.scale.edge(1), tail, "case")

        best, worst = map(bounds_of, self._filled(weight))
        if not goal._needs_labels:  # Then the missing ones leave no doubt.
            return best
        if goal._limits_alerts:  # No filling is best, since either class may take the calls.
            return found._replace(low=0.0, high=1.0)
        if goal._is_floor:
            return found._replace(low=worst.low, high=best.high)
        return found._replace(low=best.low, high=worst.high)

    def _shifted(self, goal: LimitGoal, found: Bounds) -> Bounds:
        """Each bound moves as far as the rate could, if every such row were a whole heavy unit."""
        sizes = design_of(self.sample).effective_sizes()
        classes = zip((self.sample.pos, self.sample.neg), sizes, strict=True)
        weight = max(max(cases.heaviest, cases.mass / (size or 1)) for cases, size in classes)

        def rate(cells: Cells) -> float:
            return float(RATES[goal._rate](cells.at(goal._prevalence)))

        now = rate(self.table._counted._cells)
        extremes = [rate(cells) for cells in self._filled(weight)]
        if np.isnan([found.value, now, *extremes]).any():
            return found._replace(low=0.0, high=1.0)
        low = found.low + min(extremes) - now
        high = found.high + max(extremes) - now
        return found._replace(low=max(low, 0.0), high=min(high, 1.0), exact=False)

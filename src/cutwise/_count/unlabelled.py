"""The rows that were dropped for want of a label. A rule's calls on them can still be counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cutwise._count.ranges import Rows
from cutwise._count.scale import Scale
from cutwise._read.cases import Unlabelled


class Calls(Protocol):
    def __call__(self, edge: int) -> tuple[float, float]:
        """How many of those cases a cut calls positive, and how many negative."""


def keyed(cases: Unlabelled, scale: Scale) -> Rows:
    """As rows in no order. Nothing is sorted for them, since they may never be asked about."""
    return Rows(scale.keys(cases.scores), np.zeros(len(cases.scores), bool), cases.frequency)


@dataclass(frozen=True)
class Batches:
    parts: Sequence[Rows]

    def __call__(self, edge: int) -> tuple[float, float]:
        totals = np.zeros(2)
        for rows in self.parts:
            totals += np.bincount(rows.keys > edge, rows.frequency, 2)
        return float(totals[0]), float(totals[1])

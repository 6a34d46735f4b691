"""Clusters that differ in size and prevalence, so that it matters how their rows are averaged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import cutwise as cw

STATED = 0.2


@dataclass(frozen=True, eq=False)
class ClusterWorld:
    """Each cluster has a prevalence from Beta(0.5, 2), and scores of 3y + N(0, 1).

    `centred` subtracts each cluster's mean score. With `informative`, a tenth of the clusters have
    30 rows and the rest 2, and the positives of the small ones are harder to find.
    """

    n_clusters: int
    centred: bool = False
    informative: bool = False
    floor: float = 0.8

    def __str__(self):
        kind = "of 2 or 30, the small ones harder" if self.informative else "of 10"
        return f"{self.n_clusters:,} clusters {kind}" + ", scores centred in each" * self.centred

    def rows(self, rng, n):
        sizes = np.where(rng.random(n) < 0.1, 30, 2) if self.informative else np.full(n, 10)
        cluster = np.arange(n).repeat(sizes)
        y = rng.random(len(cluster)) < rng.beta(0.5, 2, n)[cluster]
        x = np.where(sizes[cluster] == 2, 2.2, 3) * y + rng.normal(size=len(y))
        if self.centred:
            x -= (np.bincount(cluster, x) / sizes)[cluster]
        return y, x, cluster

    def counts(self, rng):
        y, x, cluster = self.rows(rng, self.n_clusters)
        return cw.tabulate(y, x, cluster=cluster)

    @cached_property
    def _population(self):
        """So many clusters that their noise is a small part of a sample's."""
        y, x, cluster = self.rows(np.random.default_rng(1), 300_000)
        order = x.argsort()
        y, x, cluster = y[order], x[order], cluster[order]
        of_cluster = 1 / np.bincount(cluster)[cluster]
        of_class = 1 / np.bincount(2 * cluster + y)[2 * cluster + y]
        below = [
            np.append(0, np.cumsum(w * own)) for w in (of_cluster, of_class) for own in (y, ~y)
        ]
        return x, np.array(below)

    def truth(self, goal, threshold):
        """The true value of the rate that the goal limits, in the unit that its rule names."""
        x, below = self._population
        fn, tn, missed, cleared = below[:, np.searchsorted(x, threshold)]
        pos, neg, with_pos, with_neg = below[:, -1]
        if isinstance(goal, cw.MaxFPR | cw.MaxFNR):
            return missed / with_pos if isinstance(goal, cw.MaxFNR) else 1 - cleared / with_neg
        table = cw.Confusion(tp=pos - fn, fp=neg - tn, fn=fn, tn=tn, prevalence=goal.prevalence)
        return table.precision if isinstance(goal, cw.MinPrecision) else table.npv

    def breaks(self, rule):
        true, goal = self.truth(rule.goal, rule.threshold), rule.goal
        return true > goal.limit if isinstance(goal, cw.MaxFPR | cw.MaxFNR) else true < goal.limit

    def goals(self):
        yield "FPR", cw.MaxFPR(0.1)
        yield "FNR", cw.MaxFNR(0.1)
        for prevalence in "sample", STATED:
            yield f"precision: {prevalence}", cw.MinPrecision(self.floor, prevalence=prevalence)
            yield f"NPV: {prevalence}", cw.MinNPV(0.93, prevalence=prevalence)


CENTRED = ClusterWorld(3000, centred=True)
INFORMATIVE = ClusterWorld(1500, informative=True, floor=0.6)

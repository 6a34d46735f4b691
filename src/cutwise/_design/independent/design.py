"""Cases that were drawn independently: their variance, and which bounds serve them.

Frequencies need nothing here: a row with frequency k is counted as k independent cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from cutwise._base.arrays import Array, Floats
from cutwise._base.messages import Message
from cutwise._base.rates import PROPORTIONS
from cutwise._count.cuts import sides
from cutwise._count.pooling import pooled
from cutwise._count.sorted_counts import SortedCounts
from cutwise._count.units import Term
from cutwise._count.unlabelled import require_known
from cutwise._design import variance
from cutwise._design.independent.alerts import AlertProver
from cutwise._design.independent.error_rates import RateProver
from cutwise._design.independent.error_share import ErrorShareProver
from cutwise._design.independent.floors import FloorProver
from cutwise._design.limit import ERROR_SHARE, Limit
from cutwise._design.proportions import CellProducts, CellTable, Proportion
from cutwise._design.prover import Prover, Unit
from cutwise._design.variance import AtScores, ByClass, ClassVariance, Influence, Variance
from cutwise._design.weighted.error_rates import WeightedRateProver
from cutwise._design.weighted.unseen_weights import unseen_weights

DECLARE = Message(
    "undeclared_weights",
    " If the weights come from sampling by the true class, as in a case-control study, say so with "
    "{option.sampled_by_class}.",
)


@dataclass(frozen=True)
class SamplingDesign:
    """Cases that were drawn independently, perhaps with unequal chances."""

    sample: SortedCounts
    unit: ClassVar[Unit] = "case"
    """What is independent."""
    inexactness: ClassVar[str] = "unequal sampling weights"
    """What makes a guarantee approximate, if one is."""
    thin_sampling: ClassVar[str] = (
        "the sampling weights show that some cases were rarely sampled, and the errors may be "
        "among those. Label more of the {side} scores, or leave out weights that are not for "
        "sampling"
    )
    """Why weighted cases may count as too few, and what to do."""

    # Exactness.

    @property
    def has_equal_weights(self) -> bool:
        """If so they cancel from every rate."""
        return self.sample.has_equal_weights

    @property
    def has_one_weight_for_each_class(self) -> bool:
        """That proves nothing: strata that each drew one class look like a case-control study."""
        sample = self.sample
        are_constant = sample.pos.equally_weighted and sample.neg.equally_weighted
        return are_constant and not sample.has_equal_weights

    @property
    def has_class_weights(self) -> bool:
        """If so they were declared not to depend on the score, and cancel from a class's rates."""
        return self.sample.origin.sampled_by_class and self.has_one_weight_for_each_class

    def weights_cancel(self, *, across_classes: bool) -> bool:
        """`across_classes` is for what rests on the sample's own mix of classes, like its PPV."""
        return self.has_equal_weights or (self.has_class_weights and not across_classes)

    @property
    def undeclared(self) -> str:
        """To follow a note or a refusal that declaring the weights' design would mend."""
        return DECLARE if self.has_one_weight_for_each_class and not self.has_class_weights else ""

    @property
    def _weighted(self) -> Message:
        template = "With sampling weights, intervals are approximate.{undeclared}"
        return Message("approximate_weights", template, undeclared=self.undeclared)

    @property
    def has_dependent_rows(self) -> bool:
        return False

    def is_exact(self, *, across_classes: bool) -> bool:
        """Whether counts of calls are binomial, so that exact tests and limits apply to them."""
        return self.weights_cancel(across_classes=across_classes)

    def interval_notes(self, *, has_variance: bool = True) -> tuple[str, ...]:
        """What a reader must know about an area's interval."""
        if not has_variance:
            too_few = "An interval needs at least two {unit}s of each class."
            return (Message("too_few_units", too_few, unit=self.unit),)
        return () if self.has_equal_weights else (self._weighted,)

    # Size.

    @property
    def n_units(self) -> float:
        """Independent units in all. Weighted cases count as Kish's effective number."""
        return self.sample.pos.effective + self.sample.neg.effective

    def units_in_classes(self) -> ByClass:
        """How many units were drawn that hold a positive, and a negative."""
        return ByClass(self.sample.pos.n, self.sample.neg.n)

    def effective_sizes(self) -> ByClass:
        """How many plain cases each class is worth. A cluster is taken to be worth one."""
        sample = self.sample
        if self.is_exact(across_classes=False):
            return ByClass(sample.pos.n, sample.neg.n)
        pos, neg = self._typical_masses()
        return ByClass(sample.pos.mass / (pos or 1), sample.neg.mass / (neg or 1))

    def tail_sizes(self) -> ByClass:
        """The same in a class's tails, which may hold just the heaviest cases."""
        sizes, (pos, neg) = self.effective_sizes(), unseen_weights(self.sample)
        return ByClass(
            min(sizes.pos, self.sample.pos.mass / pos.heaviest),
            min(sizes.neg, self.sample.neg.mass / neg.heaviest),
        )

    def absent_sizes(self) -> ByClass:
        """The same for an interval that allows for cases which the sample may lack."""
        sizes, (pos, neg) = self.effective_sizes(), unseen_weights(self.sample)
        return ByClass(
            min(sizes.pos, self.sample.pos.mass / pos.absent) if pos.absent else sizes.pos,
            min(sizes.neg, self.sample.neg.mass / neg.absent) if neg.absent else sizes.neg,
        )

    def _typical_masses(self) -> ByClass:
        """The mass of the unit that a member of the population belongs to, on average."""
        pos, neg = unseen_weights(self.sample)
        return ByClass(pos.typical, neg.typical)

    # Variance.

    def variance(self, influence: Influence, centres: ByClass | None = None) -> Variance:
        """Class sizes are fixed, unless `centres` are given."""
        return self.variance_from(self.products(influence, centres or influence.means(self.sample)))

    def products(self, influence: Influence, centres: ByClass) -> Floats:
        """Over units, the sums of squares and products of their errors in the classes' means."""
        of_pos, of_neg = zip(*influence.parts, strict=True)
        pos = variance.squares_about(centres.pos, of_pos) / self.sample.pos.mass**2
        neg = variance.squares_about(centres.neg, of_neg) / self.sample.neg.mass**2
        return np.array([[pos, 0.0], [0.0, neg]])  # A case is of one class.

    def errors(self, at_scores: AtScores, centres: ByClass, factors: ByClass | None = None) -> Term:
        """Those errors themselves, for a sample that has units. `factors` scale each class's."""
        sample, are_clusters = self.sample, self.unit == "cluster"
        factors = factors or ByClass(1 / sample.pos.mass, 1 / sample.neg.mass)
        return Term(sample, partial(variance.residuals, at_scores, centres, factors, are_clusters))

    def gain(self, terms: Sequence[Term], width: int) -> Floats:
        """What the design takes off the sums of products of these terms' `errors`, row by row."""
        return np.zeros((width, width))

    def corrected(self, squares: float) -> float:
        """A sandwich variance, from a sum of squares over units."""
        return squares

    def variance_from(self, products: Floats) -> Variance:
        pos, neg = self.sample.pos.effective, self.sample.neg.effective
        return variance.sum_of(
            ClassVariance(float(products[0, 0]) * variance.bessel(pos), pos),
            ClassVariance(float(products[1, 1]) * variance.bessel(neg), neg),
        )

    def cell_products(self, edges: Sequence[int], squares: Floats) -> Sequence[CellProducts | None]:
        """For the confusion table at each edge, given a row of its cells' squared weights."""
        if not self.sample.weighted:
            return [None] * len(edges)
        return [self._products(gram, None) for gram in self.products_at_each(edges, squares)]

    def products_at_each(self, edges: Sequence[int], squares: Floats) -> Floats:
        """Their `gram`s alone. A case lies in one cell, so different cells have no products."""
        grams: Floats = squares[:, :, None] * np.eye(4)
        return grams

    def gram(self, cells: Term, squares: Floats) -> Floats:
        """The same for any table. `cells` says where each row lies, if units have several."""
        return np.diag(squares)

    def _products(self, gram: Floats, note: str | None) -> CellProducts:
        pos, neg = unseen_weights(self.sample)
        rows = tuple(map(tuple, gram.tolist()))
        return CellProducts(
            rows, (pos.heaviest, neg.heaviest), note if self.has_equal_weights else self._weighted
        )

    def bin_products(self, edges: Array, squares: Floats) -> Floats:
        """The same for the cells of both classes' histograms, given each one's squared weights."""
        return np.diag(squares.ravel())

    def table(self, edge: int) -> CellTable:
        """The confusion table at one edge, with what its proportions' limits need."""
        called, rest = sides(self.sample, edge)
        cells = np.array([called.pos, called.neg, rest.pos, rest.neg])
        (products,) = self.cell_products([edge], np.array([[*called[2:], *rest[2:]]]))
        return CellTable.of(cells, products)

    def tables(self, edges: Sequence[int], cells: Floats, squares: Floats) -> CellTable:
        """The same at many edges, given a column of cells and a row of their squares for each."""
        pos, neg = unseen_weights(self.sample)
        return CellTable(cells, self.products_at_each(edges, squares), (pos.heaviest, neg.heaviest))

    def proportion(self, rate: str, edge: int) -> Proportion:
        return self.table(edge).proportion(*PROPORTIONS[rate])

    # Bounds.

    def limits_of_prevalence(self, tail: float) -> tuple[float, float] | None:
        """If the design gives sharper ones than those of any other proportion."""
        return None

    def prover(self, limit: Limit, unit: Unit | None = None) -> Prover:
        """`unit` is that of a rule which was chosen on other cases."""
        if not limit.needs_labels:  # Every call counts, so all cases are one class.
            return replace(self, sample=pooled(self.sample))._prover(limit, unit or self.unit)
        return self._prover(limit, unit or self.unit)

    def _prover(self, limit: Limit, unit: Unit) -> Prover:
        if limit.ratio == ERROR_SHARE:
            require_known(self.sample)
            return ErrorShareProver(self, limit)
        if limit.ratio.is_floor:
            return FloorProver(self, limit)
        if limit.prevalence is not None:
            return AlertProver(self, limit)
        is_plain = self.weights_cancel(across_classes=False)
        return (RateProver if is_plain else WeightedRateProver)(self, limit)

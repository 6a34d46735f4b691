"""Whether named counts are of groups or of classes, and whether their limits share any cases."""

from collections.abc import Mapping, Sequence

from cutwise._analyse.design import design_of
from cutwise._base.errors import InputError
from cutwise._count.sorted_counts import SortedCounts
from cutwise._decide import choosing_zones
from cutwise._decide.goal import Goal
from cutwise._read import class_columns

Samples = Mapping[object, SortedCounts]


def as_classes(samples: Samples) -> dict[object, object] | None:
    """Each name's class, in the columns' order. None unless each has its own class's counts."""
    origins = {name: sample.origin for name, sample in samples.items()}
    scored = {origin.classes and origin.classes.classes for origin in origins.values()}
    classes = scored.pop()
    if scored or classes is None:
        return None
    at = class_columns.positions(samples, classes)
    if any(name not in at or at[name] != origin.position for name, origin in origins.items()):
        return None
    if len({sample.scale.lower_is_positive for sample in samples.values()}) > 1:
        raise InputError("The classes' counts were tabulated in different directions.")
    return {name: classes[at[name]] for name in sorted(samples, key=at.__getitem__)}


def are_independent(samples: Samples, goals: Mapping[object, Sequence[Goal]]) -> bool:
    """Whether no two of all the limits rest on the same cases or clusters."""
    of_classes = [one.origin for one in samples.values() if one.origin.classes is not None]
    labellings = [origin.classes.labelling for origin in of_classes if origin.classes]
    if len(set(labellings)) == len(labellings) and as_classes(samples) is None:  # True groups.
        return all(choosing_zones.are_independent(samples[name], goals[name]) for name in samples)
    # Given the labels, each class's own cases are a sample apart from every other class's. Its
    # negatives are not, nor are the cases of labels that can come together.
    return (
        len({origin.position for origin in of_classes}) == len(samples)
        and len(set(labellings)) == 1
        and not any(
            origin.top or (origin.classes and origin.classes.is_multilabel) for origin in of_classes
        )
        and all(design_of(sample).unit == "case" for sample in samples.values())
        and all(goal._uses_positives_alone for own in goals.values() for goal in own)
    )

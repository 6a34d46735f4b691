"""Where cases came from. A rule saves this, so that `apply` and `check` find the same columns."""

from typing import NamedTuple

from cutwise._base.fields import Fields
from cutwise._base.saved import Record
from cutwise._read.class_columns import ClassColumns
from cutwise._read.coding import Coding

_COLUMNS = ("label", "score", "frequency", "weight", "cluster", "by")


class Origin(NamedTuple):
    """The labels, how the scores were read and, for a table, the names of its columns."""

    positive: object = None
    label: str | None = None
    score: str | None = None
    frequency: str | None = None
    weight: str | None = None
    cluster: str | None = None
    by: str | None = None
    negative: tuple[str, ...] = ()
    """The negative labels, if they were named."""
    coding: Coding = Coding()
    labelled: bool = True
    """If not, every case is counted as a negative, and only an alert rate means anything."""
    classes: ClassColumns | None = None
    """If the cases had a score for each of many classes."""
    position: int | None = None
    """Which of those is counted against the rest. None if it is each case's top class."""

    @property
    def top(self) -> ClassColumns | None:
        """The classes, if the score is the top one's and a positive is a right answer."""
        return self.classes if self.position is None else None

    def positives(self) -> str:
        """What makes a case positive, in words."""
        return "the top class is right" if self.top else f"{self.label} = {self.positive}"

    @classmethod
    def from_record(cls, record: Record) -> "Origin":
        """`record` is a saved rule or calibrator, or else holds what `to_dict` gives."""
        columns = record.child("columns")
        names = {role: columns.raw(role, str, type(None)) for role in _COLUMNS}
        negative = columns.raw("negative", list) if "negative" in columns.fields else []
        has_top = "top_of" in columns.fields
        return cls(
            columns.raw("positive", str, int, float, bool, type(None)),
            **names,
            negative=tuple(map(str, negative)),
            coding=Coding.from_record(record),
            labelled="labelled" not in columns.fields or columns.flag("labelled"),
            classes=ClassColumns.from_record(columns.child("top_of")) if has_top else None,
        )

    def to_dict(self) -> Fields:
        # The exact types: JSON has no others, and a subclass would not load from a pickle.
        fits_json = type(self.positive) in (str, int, float, bool, type(None))
        columns = {"positive": self.positive if fits_json else _plain(self.positive)}
        columns |= {role: getattr(self, role) for role in _COLUMNS}
        if self.negative:
            columns["negative"] = list(self.negative)
        if not self.labelled:
            columns["labelled"] = False
        if self.top is not None:
            columns["top_of"] = self.top.to_dict()
        return {"columns": columns} | self.coding.to_dict()


def _plain(label: object) -> object:
    """An enumeration's member as its value, and any other label as its text."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, int):
        return int(label)
    return float(label) if isinstance(label, float) else str(label)

"""The app's controls: what each is called, what was chosen in them, and which mends an error."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import NamedTuple
from urllib.parse import urlencode

from cutwise._base.messages import FLAGS

LABELS = {
    "label": "Outcome",
    "positive": "Value that means positive",
    "negative": "Values that mean negative",
    "score": "Markers",
    "direction": "Direction",
    "levels": "Categories",
    "by": "Group",
    "cluster": "Repeated measurements",
    "frequency": "Count of cases in each row",
    "weight": "Sampling weight",
    "drop": "Leave out rows with a missing value",
    "unknown": "Codes that mean unknown",
    "real": "A marker's value such as -999 is real",
    "labelled": "Only cases with a known outcome are of interest",
    "by_class": "The cases were sampled by their true outcome",
    "without": "Columns that the new cases lack",
    "encoding": "Text encoding",
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "header": "First row",
    "miss": "Positives missed, at most",
    "alarms": "False alarms among negatives, at most",
    "cutoff": "Your cut-off",
    "promise": "Kind of promise",
    "confidence": "Confidence",
    "prevalence": "Share of positives where it will be used",
    "skip": "Pass over groups that are too small",
    "expected": "The value that you expect",
    "width": "Whole width of the interval",
    "time": "Time of follow-up",
    "horizon": "By what time?",
    "competing": "Values that mean a competing event",
    "strata": "Strata",
    "chance": "Chance of being verified",
    "best": "Best by",
    "quick": "Skip the check of how sure the cut-off is",
    "at_value": "Of at least",
    "also_positive": "Other values that also mean positive",
    "ppv": "Positive calls that are right, at least",
    "npv": "Negative calls that are right, at least",
    "alerts": "Cases flagged, at most",
    "cost_fn": "Cost of a missed positive",
    "cost_fp": "Cost of a false alarm",
    "real_mix": "This file has the real share of positives",
    "combine": "With several markers",
    "two_sided": "Both low and high values mean positive",
    "base": "already in use",
    "probability": "it is a probability",
    "names": "Name in the report",
    "at": "Also show the rates at",
    "merge_rows": "Rows to merge into one case",
    "memory_limit": "Memory to use",
    "column": "Name of the new column",
    "auc_a": "AUC that you expect of one marker",
    "auc_b": "AUC of the other",
    "groups": "Groups that each need a cut-off",
    "power": "Chance that the study succeeds",
    "correlation": "Correlation of the two markers",
    "id": "Column that names each case",
    "budget": "Most cases to label",
}
_CONTROLS = {
    **{name: name for name in LABELS if name in FLAGS},
    "drop_missing": "drop",
    "example_prevalence": "prevalence",
    "fixed": "cutoff",
    "labelled_only": "labelled",
    "lower_is_positive": "direction",
    "missing_values": "unknown",
    "neg_label": "negative",
    "no_guarantee": "promise",
    "no_header": "header",
    "no_missing_codes": "real",
    "on_average": "promise",
    "pos_label": "positive",
    "sample_prevalence": "real_mix",
    "sample_weight": "weight",
    "sampled_by_class": "by_class",
    "skip_small": "skip",
    "threshold": "cutoff",
    "validate": "quick",
}
"""For each option that a message may name. Many controls are called as their options are."""
_LIKELIEST = "levels", "negative", "labelled", "by_class"
"""Of the several ways out that a message may name, these need no new column or code."""

OPTION_NAMES = {option: f"“{LABELS[control]}”" for option, control in _CONTROLS.items()} | {
    "header": "“First row: names”",
    "no_header": "“First row: data”",
    "no_guarantee": "no promise",
    "on_average": "a promise on average",
    "lower_is_positive": "“lower values mean positive”",
    "added_value": "the question “What does a marker add?”",
    "choose_by_labelling": "“Choose which cases to label”",
    "fit_calibrator": "The command line's calibrator",
    "monitor": "the command line's monitor",
    "softmax": "logits",
    "validate": "the check of how sure the cut-off is",
}


class Fault(NamedTuple):
    """What is wrong, and the control to show it beside. With none, it goes at the top."""

    message: str
    control: str | None = None
    others: Sequence[str] = ()
    """The other ways out that it names. The page shows those too."""

    @classmethod
    def of(cls, message: str, options: Iterable[str]) -> "Fault":
        named = [_CONTROLS[option] for option in options if option in _CONTROLS]
        named.sort(key=lambda control: control not in _LIKELIEST)
        return cls(message, next(iter(named), None), named[1:])


class ChoiceError(Exception):
    def __init__(self, control: str, message: str) -> None:
        self.fault = Fault(message, control)


def with_a_point(control: str, typed: str) -> str:
    """A number with a decimal comma, written with a point. Other text stays as it is."""
    typed = typed.strip()
    if re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}", typed):
        whole, point = typed.replace(",", ""), typed.replace(",", ".")
        raise ChoiceError(control, f"That comma could mean two things. Type {whole} or {point}.")
    return typed.replace(",", ".") if re.fullmatch(r"-?[0-9]*,[0-9]+ ?%?", typed) else typed


class Choices:
    """A form's values. They live in the page's address, so Back and reload lose nothing."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.pairs = [(name, value) for name, value in pairs if value != ""]

    def all(self, name: str) -> list[str]:
        return [value for own, value in self.pairs if own == name]

    def get(self, name: str, default: str = "") -> str:
        return next(iter(self.all(name)), default)

    def required(self, name: str) -> str:
        if not self.get(name):
            raise ChoiceError(name, f"“{LABELS.get(name, name)}” is needed.")
        return self.get(name)

    def number(self, name: str, default: str = "") -> Decimal:
        """With a decimal comma or point, and any percent sign left out."""
        typed = with_a_point(name, self.get(name, default) or self.required(name))
        with suppress(InvalidOperation):
            value = Decimal(typed.removesuffix("%").strip())
            if value.is_finite() and abs(value.adjusted()) < 20:
                return value
        raise ChoiceError(name, f"“{LABELS.get(name, name)}” needs a number.")

    def share(self, name: str, default: str = "", *, is_large: bool = False) -> str:
        """A percentage as a decimal fraction, with no digit lost or added.

        One that `is_large` is hardly ever under 1%, so a bare 0.95 there means 95%.
        """
        value = self.number(name, default)
        if not 0 < value < 100:
            raise ChoiceError(name, "Give a percentage above 0 and below 100.")
        is_fraction = is_large and self.may_be_a_fraction(name, default)
        return f"{(value if is_fraction else value / 100).normalize():f}"

    def may_be_a_fraction(self, name: str, default: str = "") -> bool:
        return 0 < self.number(name, default) < 1 and "%" not in self.get(name)

    def precision(self, name: str) -> str:
        """A `share` for which 0.9% and 90% are both in use."""
        if self.may_be_a_fraction(name):
            value = self.number(name)
            both = f"{(value * 100).normalize():f}% or {value.normalize():f}%"
            raise ChoiceError(name, f"That could mean two things. Type {both}.")
        return self.share(name)

    def whole(self, name: str, default: str = "") -> int:
        if (value := self.number(name, default)) < 1 or value != int(value):
            raise ChoiceError(name, f"“{LABELS[name]}” needs a whole number.")
        return int(value)

    def changed(self, **values: str) -> "Choices":
        kept = [(name, value) for name, value in self.pairs if name not in values]
        return Choices([*kept, *values.items()])

    def only(self, *names: str) -> "Choices":
        return Choices(pair for pair in self.pairs if pair[0] in names)

    @property
    def query(self) -> str:
        return urlencode(self.pairs)

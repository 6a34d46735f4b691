"""A rule's condition, promise and evidence in plain words."""

import math
from collections.abc import Iterable, Sequence

from cutwise._analyse import rate_intervals, rates
from cutwise._analyse.confusion import Confusion, table_of
from cutwise._base import text
from cutwise._decide.goal import ASSUMPTION, Goal, LimitGoal

NAMES = {
    "fnr": "False negative rate",
    "fpr": "False positive rate",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "precision": "Precision (PPV)",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "lr_positive": "Likelihood ratio +",
    "lr_negative": "Likelihood ratio -",
}
MAIN_RATES = ("fnr", "fpr", "precision", "npv")


def condition(score: str | None, threshold: float, lower: bool, *, negated: bool = False) -> str:
    """The exact rule: the threshold is printed with every digit that it has."""
    sign = (">" if lower else "<") if negated else ("<=" if lower else ">=")
    return f"{score or 'score'} {sign} {threshold!r}"


def fraction(table: Confusion, name: str) -> str:
    """`4/212`, for a rate that is a share of counted cases."""
    if name not in rate_intervals.PROPORTIONS or (
        table.prevalence and name in rates.ACROSS_CLASSES
    ):
        return ""
    share = table_of(table).proportion(*rate_intervals.PROPORTIONS[name])
    return f"{text.count(share.hit)}/{text.count(share.hit + share.miss)}"


def rate_with_counts(table: Confusion, name: str) -> str:
    return f"{text.percent(getattr(table, name))} ({fraction(table, name)})"


def errors(table: Confusion) -> str:
    return (
        f"false negatives {rate_with_counts(table, 'fnr')}, false positives "
        f"{rate_with_counts(table, 'fpr')}"
    )


def rate_rows(table: Confusion, names: Iterable[str], confidence: float = 0.95) -> list[list[str]]:
    """Name, value, interval and counts for each rate, but none that needs an absent class."""
    one_class = not (table.tp + table.fn and table.fp + table.tn)
    rows = []
    for name in names:
        found = table.interval(name, confidence=confidence)
        if one_class and (name in rates.ACROSS_CLASSES or math.isnan(found.value)):
            continue
        show = text.percent if name in rate_intervals.PROPORTIONS else text.number
        interval = "" if math.isnan(found.low) else f"{show(found.low)} to {show(found.high)}"
        basis = fraction(table, name)
        if table.prevalence and name in rates.ACROSS_CLASSES:
            basis = f"at prevalence {text.stated(table.prevalence)}"
        rows.append([NAMES[name], show(found.value), interval, basis])
    return rows


def rate_table(table: Confusion, names: Iterable[str]) -> str:
    return text.table([["", "value", "95% interval", ""], *rate_rows(table, names)])


def promise(goals: Sequence[Goal], guarantee: str, unit: str, scope: str = "") -> str:
    """What is promised, and on what assumption."""
    wanted = text.listing(goal._describe() for goal in goals)
    if guarantee == "none":
        wanted += f", {scope}" * bool(scope)
        return f"Chosen on this sample for: {wanted}. Nothing is promised for new cases."
    confidence = min(goal.confidence or 1 for goal in goals if isinstance(goal, LimitGoal))
    about = "about " if guarantee == "approximate" else ""
    details = [scope] if scope else []
    details += ["with each cluster counting equally"] if unit == "cluster" else []
    return (
        f"With {about}{text.stated(confidence)} confidence, on new cases: "
        f"{', '.join([wanted, *details])}. " + ASSUMPTION.format(unit=unit)
    )

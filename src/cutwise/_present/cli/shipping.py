"""The commands that use a saved rule: apply and check."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cutwise._analyse.calibrators import Calibrator, calibrator_from
from cutwise._base import saved, text
from cutwise._base.errors import InputError
from cutwise._count.files import count_groups, count_score
from cutwise._decide import checking, loading
from cutwise._decide.predictive_goals import PredictiveGoal
from cutwise._decide.rules import GroupRules, Rule, Zone, members
from cutwise._present import applying
from cutwise._present.cli import output, parsing
from cutwise._present.cli.options import Columns, Reading

VIOLATED = 4


def _with_saved_names(columns: Columns, source: Rule | Calibrator, *, grouped: bool) -> Columns:
    origin = source._origin
    columns = replace(columns, score=columns.score or ([origin.score] if origin.score else None))
    if grouped and not (columns.by or origin.by):
        raise InputError("These rules are for groups. Name the group column with --by.")
    if any(parsing.directions(columns)) and not source.lower_is_positive:
        raise InputError(
            "The direction comes from the saved file, in which higher scores are positive. Leave "
            "out --lower-is-positive."
        )
    return replace(columns, by=columns.by or (origin.by if grouped else None))


def apply(
    rule: Path,
    file: str,
    target: Path,
    columns: Columns,
    reading: Reading,
    column: str | None,
    as_json: bool,
) -> None:
    builders: dict[str, Any] = {**loading.BUILDERS, "calibrator": calibrator_from}
    found: applying.Saved = saved.load(rule, builders, "rule or calibrator")
    applying.check_output(target)
    parsing.protect(target, file, rule, is_data=True)
    grouped = isinstance(found, GroupRules)
    parsing.refuse(
        columns,
        "apply",
        "label",
        "positive",
        "frequency",
        "weight",
        "cluster",
        "prevalence",
        *["by"] * (not grouped),
    )
    columns = _with_saved_names(
        columns, found if isinstance(found, Calibrator) else members(found)[0], grouped=grouped
    )
    column = column or ("probability" if isinstance(found, Calibrator) else "decision")
    with parsing.dataset(file, columns, reading, labelled=False, every_column=True) as data:
        totals = applying.apply(found, data, column, target)
    calls = [
        f"{totals[call]:,} {call}"
        for call in ("positive", "review", "negative")
        if totals.get(call)
    ]
    summary = f"Wrote {text.plural(totals['rows'], 'row')} to {target}" + (
        f": {', '.join(calls)}." if calls else "."
    )
    empty = [
        f"The {column} is empty in {text.plural(totals['empty'], 'row')} with no score or no rule."
    ] * bool(totals["empty"])
    output.show(totals, as_json=as_json, text=text.with_notes(summary, empty))


def _at_prevalence(found: Rule | GroupRules | Zone, stated: str) -> Rule | GroupRules | Zone:
    """The same thresholds, with floors on precision or NPV to be judged at another prevalence."""
    prevalence: Any = parsing.prevalence(stated) or "sample"

    def moved(rule: Rule) -> Rule:
        return (
            replace(rule, goal=replace(rule.goal, prevalence=prevalence))
            if isinstance(rule.goal, PredictiveGoal)
            else rule
        )

    if not any(isinstance(rule.goal, PredictiveGoal) for rule in members(found)):
        output.notes(["This rule's limit does not depend on the prevalence."])
    if isinstance(found, GroupRules):
        return GroupRules({group: moved(rule) for group, rule in found.items()})
    if isinstance(found, Zone):
        return replace(found, rule_out=moved(found.rule_out), rule_in=moved(found.rule_in))
    return moved(found)


def check(
    rule: Path,
    file: str,
    columns: Columns,
    reading: Reading,
    confidence: float,
    strict: bool,
    as_json: bool,
) -> int:
    found = loading.load_rule(rule)
    if isinstance(found, Zone):
        parsing.refuse(columns, "A check of a zone", "by")
    if columns.prevalence is not None:
        found = _at_prevalence(found, columns.prevalence)
    first = max(members(found), key=lambda rule: rule.unit == "cluster")
    origin = first._origin
    inherited = {
        role: getattr(origin, role)
        for role in ("frequency", "weight", "cluster")
        if not getattr(columns, role)
    }
    columns = replace(
        _with_saved_names(columns, first, grouped=isinstance(found, GroupRules)),
        label=columns.label or origin.label,
        positive=columns.positive or origin.positive,
        **inherited,
    )
    with parsing.dataset(file, columns, reading, optional=frozenset(inherited)) as data:
        output.notes(parsing.absent_columns(origin, data))
        if data.groups:
            counted = count_groups(data, 0, first.lower_is_positive)
            groups = {group: own for group, own in counted.items() if own is not None}
            if not groups:
                raise InputError(f"Every row of {data.table.name} has a missing value.")
            rules = GroupRules(dict.fromkeys(counted, first)) if isinstance(found, Rule) else found
            verdict = checking.check(rules, groups, confidence=confidence)
            # No group's counts know of the rows that lack a group, or whose group has no others.
            verdict = replace(verdict, n_dropped=data.n_incomplete())
        else:
            verdict = checking.check(
                found, count_score(data, 0, first.lower_is_positive), confidence=confidence
            )
    output.show(verdict, as_json=as_json)
    return VIOLATED if verdict.status == "violated" or (strict and verdict.status != "holds") else 0

"""The tasks that apply or check a saved rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cutwise._app.controls import Choices
from cutwise._app.tasks import Code, Options, Task, beside, typed_levels
from cutwise._app.uploads import Upload
from cutwise._base import text
from cutwise._base.fields import Fields
from cutwise._count.origin import inputs_of
from cutwise._decide.rules.base import EVERYONE, DecisionRule, Member
from cutwise._decide.rules.loading import load_rule
from cutwise._read.roles import ROLES
from cutwise._workflows.check import saved_columns


def _checking(rule: DecisionRule, found: Options, name: str) -> list[str]:
    """In Python the counts are the caller's own, so all that the rule knows is spelt out."""
    lower_is_positive, origin = inputs_of(rule).lower_is_positive, saved_columns(rule)
    if origin.score_from is not None:  # Its calls are counted, which takes a data frame.
        return []
    without = found.options.get("without", [])
    roles = {role: column for role, column in origin.roles.items() if role not in without}
    values: Fields = {
        "label": origin.label,
        "pos_label": origin.positive,
        "neg_label": list(origin.negative),
        "score": origin.score,
        "levels": list(origin.coding.levels),
        "lower_is_positive": lower_is_positive or None,
        "by": origin.by if inputs_of(rule).by_group else None,
        **{ROLES[role].argument: column for role, column in roles.items()},
        "missing_values": [*dict.fromkeys([*origin.label_codes, *origin.coding.codes.words])],
        "labelled_only": origin.labelled_only or None,
        "sampled_by_class": (origin.sampled_by_class and "weight" in roles) or None,
        "horizon": origin.horizon,
        "competing": list(origin.competing),
        "abstain": origin.is_of_answers or None,
        "predicted": origin.predicted,
    }
    if (classes := origin.classes) is not None:
        values["class_scores"] = dict(zip(classes.classes, classes.scores, strict=False))
        values["softmax"] = classes.softmax or None
    found.arguments = {n: v for n, v in values.items() if v not in (None, [])} | found.arguments
    if not (origin.classes or origin.predicted):
        counts = [f"counts = {found.call('tabulate_file', name)}"]
    else:
        counts = [f"scores = {found.call('evaluate', name)}.scores"]
        if rule._by_class:
            counts.append("counts = {name: own.counts for name, own in scores.items()}")
        else:
            each = "{name: own.counts for name, own in score.groups.items()}"
            counts.append("(score,) = scores.values()")
            counts.append(f"counts = {each if inputs_of(rule).by_group else 'score.counts'}")
    return [*counts, "found = cw.check(rule, counts)"]


def use_rule(saved: Upload, data: Upload, choices: Choices) -> Task:
    """Columns that are not chosen are those that the rule was chosen on."""
    rule, name = load_rule(saved.path), beside(data, saved.name)
    origin, load = inputs_of(rule).origin, f"rule = cw.load_rule({name!r})"
    found, inputs = (
        Options(saved=Path(name), file=data.name),
        {name: saved.path, data.name: data.path},
    )
    found.add_reading(choices)
    if (combination := origin.score_from) is None:
        found.add("score", choices.all("score")[:1], in_python=choices.get("score"))
        if levels := choices.get("levels").strip():
            found.add("levels", [levels], in_python=typed_levels(levels))
    elif any(choices.get(f"score.{own}") for own in combination.columns):
        found.add("score", [choices.get(f"score.{own}", own) for own in combination.columns])
    if inputs_of(rule).by_group:
        found.add("by", choices.get("by"))
    if choices.get("ask") != "check":
        found.add("column", choices.get("column").strip())
        output = beside(data, "decisions.csv")
        python = [load, f"found = {found.call('apply', Code('rule'), data.name, output)}"]
        return Task("apply", found.options | {"target": Path(output)}, python, inputs, output)
    found.add_outcome(choices, origin.roles)
    if without := [role for role in choices.all("without") if role in (*ROLES, "label")]:
        found.options["without"] = without
    python = _checking(rule, found, data.name)
    return Task("check", found.options, [load, *python] if python else [], inputs)


def errors_found(rule: DecisionRule, limits: Sequence[Fields]) -> Iterator[str]:
    """What a check counted, in plain words. A case that goes to review is no error."""
    tables = {one["name"]: one["confusion"] for one in limits if "tp" in (one["confusion"] or {})}
    by_group: dict[object, list[Member]] = defaultdict(list)
    for member in rule._members():
        if member.name in tables and "unlabelled" not in tables[member.name]:
            by_group[member.group].append(member)
    for group, members in by_group.items():
        loose, strict = (tables[one.name] for one in (members[0], members[-1]))
        pos, neg = loose["tp"] + loose["fn"], loose["fp"] + loose["tn"]
        opening = "On the new cases" if group is EVERYONE else f"{group}: on the new cases"
        if members[0].rule._may_abstain:
            answered, review = loose["tp"] + loose["fp"], loose["fn"] + loose["tn"]
            yield (
                f"{opening} it answers {text.count(answered)} of {text.count(pos + neg)}, of which "
                f"{text.count(loose['fp'])} are wrong, and sends {text.count(review)} to review."
            )
            continue
        review = loose["tp"] + loose["fp"] - strict["tp"] - strict["fp"]
        yield (
            f"{opening} it misses {text.count(loose['fn'])} of {text.count(pos)} positives, and "
            f"gives false alarms on {text.count(strict['fp'])} of {text.count(neg)} negatives."
            + f" It leaves {text.count(review)} for review."
            * (len(members) > 1)
        )

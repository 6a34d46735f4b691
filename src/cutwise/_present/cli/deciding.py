"""The command `threshold`, and the choosing that `report` shares with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cutwise._base import text
from cutwise._base.errors import InputError
from cutwise._count.counts import ScoreCounts
from cutwise._count.files import count_groups, count_score
from cutwise._decide import choosing
from cutwise._decide.goal import Goal, LimitGoal
from cutwise._decide.rules import GroupRules, Rule, Zone
from cutwise._present.cli import output, parsing
from cutwise._present.cli.options import Columns, Goals, Reading


def choose(
    counts: ScoreCounts | Mapping[str, ScoreCounts | None],
    goals: Sequence[Goal],
    prevalence: float | None,
) -> Rule | GroupRules | Zone:
    found: Rule | GroupRules | Zone
    if isinstance(counts, ScoreCounts):
        if len(goals) == 2:
            found = choosing.choose_zone(counts, rule_out=goals[0], rule_in=goals[1])
        else:
            found = choosing.choose_threshold(counts, goals[0])
    else:
        if empty := [text.quoted(group) for group, own in counts.items() if own is None]:
            raise InputError(f"Every row of the group {text.listing(empty)} has a missing value.")
        found = choosing.choose_thresholds(
            {g: own for g, own in counts.items() if own is not None}, goals[0]
        )
    return found if prevalence is None else choosing.shown_at(found, prevalence)


def parsed_goals(columns: Columns, given: Goals) -> list[Goal]:
    goals = parsing.goals(given, columns.prevalence)
    if len(goals) == 2 and columns.by is not None:
        raise InputError(
            "A grey zone cannot be chosen with --by. Give one limit, or one file for each group."
        )
    return goals


def threshold(
    file: str, columns: Columns, reading: Reading, given: Goals, save: Path | None, as_json: bool
) -> None:
    goals = parsed_goals(columns, given)
    if goals and given.confidence is not None and not isinstance(goals[0], LimitGoal):
        raise InputError("--confidence goes with a limit. A best threshold has no guarantee.")
    if not goals and columns.label and columns.score:
        raise InputError(
            "Give a goal: a limit such as --max-fpr 0.05 or --min-sensitivity 0.9, costs, or "
            "--best youden."
        )
    if save is not None:
        parsing.protect(save, file)
    directions = parsing.directions(columns)
    with parsing.dataset(file, columns, reading) as data:
        counts = (count_groups if data.groups else count_score)(data, 0, directions[0])
    found = choose(counts, goals, parsing.prevalence(columns.prevalence))
    if save is not None:
        found.save(save)
    output.show(found, as_json=as_json)
    if save is not None:
        output.tell(f"Saved to {save}.")

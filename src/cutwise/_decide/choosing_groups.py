"""From each group's counts to rules whose limits all hold at once."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar, overload

from cutwise._base import options, text
from cutwise._base.errors import InputError, UnattainableError, message_of
from cutwise._base.messages import Message, with_context
from cutwise._count.counts import ScoreCounts
from cutwise._count.group_names import samples_by_group
from cutwise._count.sorted_counts import SortedCounts
from cutwise._decide import choosing, fixed_thresholds
from cutwise._decide.choosing import Problem, build_rule, pick_together
from cutwise._decide.choosing_zones import (
    are_independent,
    build_zone,
    checked_goals,
    zone_prevalence,
)
from cutwise._decide.decision_rule import DecisionRule
from cutwise._decide.fixed_thresholds import Fixed
from cutwise._decide.goal import Goal, Pick
from cutwise._decide.group_rules import GroupRules
from cutwise._decide.multiplicity import Multiplicity
from cutwise._decide.rule import Rule
from cutwise._decide.zone import Zone
from cutwise._read.coding import require_same_levels

Group = TypeVar("Group")
Pair: TypeAlias = tuple[Goal, Goal]

_SHARED = "Beside the other groups, it needs a higher confidence. "
_SKIP = Message("skip_small", " With {option.skip_small}, the groups that can have a rule get one.")


class _Limit(NamedTuple):
    group: object
    position: int
    """Among the group's goals."""


def _explain(n_groups: int, failed: list[_Limit], worst: _Limit, n_limits: int) -> str:
    groups = dict.fromkeys(limit.group for limit in failed)
    opening = (
        f"The goal cannot be met in the {text.inflected('group', len(groups))} "
        f"{text.names(groups)}. "
    )
    if n_limits > 1:
        what = "groups" if n_limits == n_groups else "limits"
        opening += f"For {n_limits} {what} to hold at once, each needs a higher confidence. "
    return f"{opening}In {text.quoted(worst.group)}: "


def _too_small(
    problems: Mapping[_Limit, Problem],
    failures: Mapping[_Limit, UnattainableError],
    multiplicity: Multiplicity,
) -> dict[object, str]:
    """Groups to leave out for their size, from the smallest, until the next could have its rule."""
    n_limits = multiplicity.n_limits
    too_few = [limit for limit, error in failures.items() if error.needed is not None]
    dropped: dict[object, str] = {}
    for limit in sorted(too_few, key=lambda limit: choosing.how_near(failures[limit])):
        if limit.group in dropped:
            continue
        confidence, error = problems[limit].goal._confidence, failures[limit]
        if dropped and confidence is not None:
            delta = multiplicity._replace(n_limits=max(1, n_limits)).delta(confidence)
            if (error.best_confidence or 0.0) >= 1 - delta:
                break
        shared = _SHARED if confidence is not None and multiplicity.n_limits > 1 else ""
        dropped[limit.group] = with_context(message_of(error), before=shared)
        own = (problems.get(_Limit(limit.group, position)) for position in (0, 1))
        n_limits -= sum(one is not None and one.goal._confidence is not None for one in own)
    return dropped


def _pick_where_possible(
    problems: Mapping[_Limit, Problem], *, independent: bool
) -> tuple[dict[_Limit, Pick], dict[object, str]]:
    """The cuts, and why each of the other groups has none.

    A group that is too small frees its share of the level, since the sizes say nothing of the
    scores. One that fails for its scores has been tested, and so has spent its share.
    """
    skipped: dict[object, str] = {}
    for limit, (sample, goal, *_) in problems.items():
        try:
            choosing.require_classes(sample, goal)
        except InputError as error:
            skipped[limit.group] = message_of(error)
    while True:
        problems = {key: one for key, one in problems.items() if key.group not in skipped}
        multiplicity = choosing.multiplicity_of(problems.values(), independent=independent)
        picks, failures = choosing.try_each(problems, multiplicity)
        dropped = _too_small(problems, failures, multiplicity)
        if not dropped:
            return picks, skipped | {key.group: message_of(e) for key, e in failures.items()}
        skipped |= dropped


def _pick_all(
    problems: Mapping[_Limit, Problem], n_groups: int, *, independent: bool, skip_small: bool
) -> tuple[dict[_Limit, Pick], dict[object, str]]:
    if skip_small:
        picks, skipped = _pick_where_possible(problems, independent=independent)
        if len(skipped) < n_groups:  # Otherwise the refusal below says why.
            return picks, skipped
    try:
        explain = partial(_explain, n_groups)
        picks = pick_together(
            problems, independent=independent, explain=explain, all_or_none=not skip_small
        )
        return picks, {}
    except UnattainableError as error:
        if (
            skip_small
            or len(_pick_where_possible(problems, independent=independent)[1]) == n_groups
        ):
            raise
        raise error._with_context(after=_SKIP) from None


def _build(
    sample: SortedCounts, goals: Sequence[Goal], picks: Sequence[Pick], name: str
) -> DecisionRule:
    if len(goals) == 2:
        return build_zone(sample, goals, picks, name)
    return build_rule(sample, goals[0], picks[0], goals[0]._prevalence, name)


def _by_group(value: object, groups: Mapping[object, object], what: str) -> dict[object, object]:
    """From one value for all the groups, or a mapping with one for each."""
    given = value if isinstance(value, Mapping) else dict.fromkeys(groups, value)
    if odd := set(given) ^ set(groups):
        raise InputError(f"The counts and the {what} differ in the group {text.names(odd)}.")
    return {group: given[group] for group in groups}


def _goals_by_group(goal: object, groups: Mapping[object, object]) -> dict[object, list[Goal]]:
    goals = {group: checked_goals(own) for group, own in _by_group(goal, groups, "goals").items()}
    if len({len(own) for own in goals.values()}) > 1:
        raise InputError("Give every group one goal, or every group the two of a zone.")
    for own in goals.values():
        zone_prevalence(own)
    return goals


@overload
def choose_thresholds(
    counts: Mapping[Group, ScoreCounts],
    goal: Goal | Mapping[Group, Goal],
    *,
    skip_small: bool = False,
    fixed: Fixed | Mapping[Group, Fixed] | None = None,
) -> GroupRules[Rule]: ...
@overload
def choose_thresholds(
    counts: Mapping[Group, ScoreCounts],
    goal: Pair | Mapping[Group, Pair],
    *,
    skip_small: bool = False,
    fixed: Fixed | Mapping[Group, Fixed] | None = None,
) -> GroupRules[Zone]: ...
def choose_thresholds(
    counts: Mapping[Group, ScoreCounts],
    goal: Goal | Pair | Mapping[Group, Goal] | Mapping[Group, Pair],
    *,
    skip_small: bool = False,
    fixed: Fixed | Mapping[Group, Fixed] | None = None,
) -> GroupRules[Any]:
    """A rule for each group, such that all their limits hold at once.

    Parameters
    ----------
    counts : mapping
        From each group's name to its counts.
    goal : Goal, pair of Goal, or mapping
        One goal for all groups, or one for each. A limit on each kind of error, as a pair, gives
        each group a grey zone.
    skip_small : bool, default False
        Give rules to the groups that can have one. The others are named in the result's
        ``skipped``, and count as unseen.
    fixed : float, str, pair or mapping, optional
        A threshold that was set before these cases were seen, or a zone's two: the same for all
        groups, or each group's own. The limits are then tested there.

    Returns
    -------
    GroupRules
        A mapping from each group to its `Rule` or `Zone`.

    Raises
    ------
    UnattainableError
        If any group cannot support its goal, or with `skip_small` if none can. The error names
        them all.

    Notes
    -----
    The groups must not share cases. Each limit gets a higher confidence, by Šidák's correction
    [1]_, or by Bonferroni's if there are clusters, which groups may share. A group that is
    skipped for its size takes no share of the level. Fixed thresholds need no correction, unless
    groups may be skipped.

    References
    ----------
    .. [1] Šidák (1967). Rectangular confidence regions for the means of multivariate normal
       distributions. Journal of the American Statistical Association 62, 626-633.

    Examples
    --------
    >>> import cutwise as cw
    >>> north, south = cw.tabulate([0] * 200, range(200)), cw.tabulate([0] * 90, range(90))
    >>> rules = cw.choose_thresholds({"north": north, "south": south}, cw.MaxFPR(0.05))
    >>> {group: rule.threshold for group, rule in rules.items()}
    {'north': 197, 'south': 90}
    """
    samples = samples_by_group(counts)
    goals = _goals_by_group(goal, samples)
    first, *others = samples.values()
    for sample in others:
        require_same_levels(first.origin.coding, sample.origin.coding, "One group")
    problems = {}
    for group, given in _by_group(fixed, samples, "fixed thresholds").items():
        sample, where = samples[group], f"In the group {text.quoted(group)}: "
        thresholds = fixed_thresholds.for_goals(sample, goals[group], given)
        for position, own in enumerate(goals[group]):
            problems[_Limit(group, position)] = Problem(sample, own, where, thresholds[position])
    independent = all(are_independent(samples[group], own) for group, own in goals.items())
    skip_small = options.flag(skip_small, "skip_small")
    picks, skipped = _pick_all(
        problems, len(samples), independent=independent, skip_small=skip_small
    )

    rules = {}
    for group, sample in samples.items():
        if group in skipped:
            continue
        own_picks = [picks[_Limit(group, position)] for position in range(len(goals[group]))]
        try:
            rules[group] = _build(sample, goals[group], own_picks, str(group))
        except UnattainableError as error:  # A zone's thresholds cross.
            skipped[group] = message_of(error)
            if not skip_small or len(skipped) == len(samples):
                raise error._with_context(before=f"In the group {text.quoted(group)}: ") from None
    return GroupRules(rules, {str(group): skipped[group] for group in samples if group in skipped})

"""A threshold, or a grey zone, for each group."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from cutwise._base import text
from cutwise._base.display import Table
from cutwise._base.errors import InputError
from cutwise._base.fields import Fields, plain
from cutwise._base.messages import about
from cutwise._base.result import result
from cutwise._base.saved import Record
from cutwise._count import group_names
from cutwise._decide import wording
from cutwise._decide.decision_rule import EVERYONE, Branch, DecisionRule, Member
from cutwise._decide.rule import Rule
from cutwise._decide.zone import ZONE_HEADER, Zone

if TYPE_CHECKING:  # So that a bare `GroupRules` is one of `Rule`s. Python 3.13 has this built in.
    import typing_extensions

    Kind = typing_extensions.TypeVar("Kind", bound=DecisionRule, default=Rule)
else:
    Kind = TypeVar("Kind", bound=DecisionRule)

_KINDS: dict[str, type[DecisionRule]] = {"rule": Rule, "zone": Zone}


def _threshold_table(rules: Mapping[object, Rule], by: str) -> Table:
    own = list(rules.values())
    columns = [
        (by, [str(group) for group in rules]),
        ("call positive when", [rule._condition() for rule in own]),
    ]
    for name, words in wording.brief_rates(own[0].confusion, own[0].goal).items():
        columns.append((words, [wording.rate_with_counts(rule.confusion, name) for rule in own]))
    if any(rule.cluster_rate is not None for rule in own):
        columns.append(("limited rate over clusters", list(map(_over_clusters, own))))
    if any(nearest := [rule._nearest() for rule in own]):
        columns.append(("nearest scores", nearest))
    if len({rule.goal for rule in own}) > 1:
        columns.append(("goal", [rule.goal._describe() for rule in own]))
    header, cells = zip(*columns, strict=True)
    return Table(header, list(zip(*cells, strict=True)))


def _over_clusters(rule: Rule) -> str:
    if rule.cluster_rate is None:
        return ""
    return text.percent(wording.as_stated(rule.goal, rule.cluster_rate))


def _zone_table(zones: Mapping[object, Zone], by: str) -> Table:
    rows = []
    for group, zone in zones.items():
        values = [
            f"PPV {zone.ppv._brief_percent()}",
            f"{text.percent(zone.review_share)} of cases",
            f"NPV {zone.npv._brief_percent()}",
        ]
        for name, band, value in zip([str(group), "", ""], zone._bands(), values, strict=True):
            rows.append([name, *band.cells(), value])
    return Table([by, *ZONE_HEADER, ""], rows)


@result
class GroupRules(DecisionRule, Mapping[Any, Kind], Generic[Kind]):
    """A mapping from each group to its `Rule`, or each to its `Zone`. All limits hold at once.

    To be saved, groups must be named by text, numbers or booleans.

    Attributes
    ----------
    skipped : mapping
        From the name of each group that got no rule, as text, to the reason. Such a group counts
        as unseen.

    Examples
    --------
    >>> import cutwise as cw
    >>> counts = {"a": cw.tabulate([0, 1], [1, 3]), "b": cw.tabulate([0, 1], [5, 9])}
    >>> rules = cw.choose_thresholds(counts, cw.Youden())
    >>> rules["b"].threshold, rules.predict([4, 4], ["a", "b"])
    (7, array([ True, False]))
    """

    _rules: dict[Any, Kind]
    skipped: Mapping[str, str] = field(default_factory=dict)

    _kind = "groups"
    _by_group = True

    def __getitem__(self, group: object) -> Kind:
        return self._rules[group]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __setstate__(self, state: Fields) -> None:
        super().__setstate__({"skipped": {}} | state)

    def _members(self) -> list[Member]:
        return [
            Member(f"{group}, {part}" if part else str(group), rule, group)
            for group, own in self._rules.items()
            for part, rule, _ in own._members()
        ]

    def _with_members(self, change: Callable[[Rule], Rule]) -> Self:
        changed = {group: own._with_members(change) for group, own in self._rules.items()}
        return replace(self, _rules=changed)

    def _branches(self) -> dict[object, list[Branch]]:
        return {group: own._branches()[EVERYONE] for group, own in self._rules.items()}

    def _skipped_groups(self) -> Collection[str]:
        return self.skipped

    # Saving.

    @property
    def _version(self) -> int:
        return 2 if self._leaves_some_for_review() else super()._version

    def _saved_fields(self) -> Fields:
        rules = {str(group): rule.to_dict() for group, rule in self._rules.items()}
        fields = {"groups": list(self._rules), "rules": rules}
        return fields | {"skipped": plain(self.skipped)} if self.skipped else fields

    def _require_savable(self) -> None:
        group_names.require_savable(self._rules)

    def _to_pickle(self) -> Fields:
        return super()._to_pickle() | {"groups": list(self._rules)}  # Even an infinite one.

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        rules = group_names.saved_members(record, "rules")
        kinds = {own.choice("kind", _KINDS) for own in rules.values()}
        if len(kinds) > 1:
            raise InputError("its rules are of different kinds.")
        kind: Any = _KINDS[kinds.pop()]
        skipped = record.child("skipped").fields if "skipped" in record.fields else {}
        return cls(
            {group: kind._from_record(own) for group, own in rules.items()},
            {name: str(reason) for name, reason in skipped.items()},
        )

    # Describing.

    def _headline(self, score: str) -> str:
        what = "A grey zone" if self._leaves_some_for_review() else "A threshold"
        return f"{what} on {score} for each group"

    def _scope(self, alike: list[Member]) -> str:
        goals: dict[object, list[object]] = {}
        for member in alike:
            goals.setdefault(member.group, []).append(member.rule.goal)
        clauses = []
        if len(goals) < len(self) or self.skipped:
            listed = text.listing(map(text.quoted, goals), len(goals))
            clauses.append(f"in the {text.inflected('group', len(goals))} {listed}")
        goal, differ = alike[0].rule.goal, len(set(map(tuple, goals.values()))) > 1
        if len(alike) > 1 and goal._is_on_average:
            if differ or not clauses:
                clauses.append("each in its own group" if differ else "in each group")
        elif len(alike) > 1 and goal._is_promised:
            if differ:
                clauses.append("each in its own group and all at once")
            else:
                clauses.append("all at once" if clauses else "in every group at once")
        return ", ".join(clauses)

    def _summary_table(self) -> Table:
        origin, _ = self._inputs
        rules: dict[Any, Any] = self._rules
        table = _zone_table if self._leaves_some_for_review() else _threshold_table
        return table(rules, origin.by or "group")

    def _sentences(self) -> list[str]:
        if not self.skipped:
            return []
        groups = text.inflected("group", len(self.skipped))
        listed = text.listing(map(text.quoted, self.skipped), len(self.skipped))
        return [f"There is no rule for the {groups} {listed}."]

    def _all_notes(self) -> tuple[str, ...]:
        """A note that every group has is given once."""
        notes = {str(group): own._all_notes() for group, own in self._rules.items()}
        first, *others = notes.values()
        shared = [note for note in first if others and all(note in own for own in others)]
        rest = [(name, note) for name, own in notes.items() for note in own if note not in shared]
        return (*shared, *(about(name, note) for name, note in [*self.skipped.items(), *rest]))


def in_each_group(rule: DecisionRule, groups: Collection[object]) -> DecisionRule:
    """A rule for everyone as a rule for each of these groups, unless it has its own."""
    return rule if rule._by_group else GroupRules(dict.fromkeys(groups, rule))

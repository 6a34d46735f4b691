"""Which saved group a new group is, when formats spell one value in several ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from cutwise._base import text

RESPELLINGS = (
    (r"^\s+|\s+$", ""),
    (r"^(-?\d+)\.0+$", r"\1"),
    (r"^(\d{4}-\d\d-\d\d)T(\d\d:)", r"\1 \2"),
    (r"^(\d{4}-\d\d-\d\d [\d:]{8}\.\d*[1-9])0+$", r"\1"),
    (r"^(\d{4}-\d\d-\d\d [\d:]{8})\.0+$", r"\1"),
    (r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1"),
    (r"(?i)^true$", "true"),
    (r"(?i)^false$", "false"),
)
"""Replacements that give a value its one name. Spark applies them too, so they suit Java."""


def by_value(names: Collection[Any]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for name in names:
        word = unicodedata.normalize("NFC", str(name))
        for pattern, replacement in RESPELLINGS:
            word = re.sub(pattern, replacement, word)
        found[word].append(name)
    return found


def matched(names: Collection[Any], known: Collection[Any]) -> dict[Any, Any]:
    """The known group for each name that has one.

    1, "1" and "1.0" match, as do True and "TRUE", or a date and its midnight, unless either side
    holds several of those spellings. "01" is never 1.
    """
    found, theirs = {name: name for name in names if name in known}, by_value(known)
    for value, ours in by_value(names).items():
        if len(ours) == len(theirs[value]) == 1:
            found.setdefault(ours[0], theirs[value][0])
    return found


def no_rule(unseen: Collection[Any], known: Collection[Any]) -> str:
    lists = (text.listing(map(text.quoted, names)) for names in (unseen, known))
    return "no rule for the group{} {}, only for {}".format("s" * (len(unseen) > 1), *lists)

"""Which saved group a new group is, when formats spell one value in several ways."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from cutwise._base import text

_PADDED = re.compile(r"(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00")


def _by_value(names: Collection[Any]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for name in names:
        word = str(name)
        if padded := _PADDED.fullmatch(word):
            word = padded[1] or padded[2]
        found[word.lower() if word.lower() in ("true", "false") else word].append(name)
    return found


def matched(names: Collection[Any], known: Collection[Any]) -> dict[Any, Any]:
    """The known group for each name that has one.

    1, "1" and "1.0" match, as do True and "TRUE", or a date and its midnight, unless either side
    holds several of those spellings. "01" is never 1.
    """
    found, theirs = {name: name for name in names if name in known}, _by_value(known)
    for value, ours in _by_value(names).items():
        if len(ours) == len(theirs[value]) == 1:
            found.setdefault(ours[0], theirs[value][0])
    return found


def no_rule(unseen: Collection[Any], known: Collection[Any]) -> str:
    lists = (text.listing(map(text.quoted, names)) for names in (unseen, known))
    return "no rule for the group{} {}, only for {}".format("s" * (len(unseen) > 1), *lists)

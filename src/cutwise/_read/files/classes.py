"""Labels in files, where `Poor`, ` POOR` and `poor` are one label, and so are 1 and 1.0."""

import re
from collections import Counter
from typing import Any, NamedTuple

from cutwise._base import text
from cutwise._base.errors import InputError
from cutwise._read import labels
from cutwise._read.files.numbers import MISSING
from cutwise._read.files.table import Table, fold

MOST_SPELLINGS = 1000


class Spelling(NamedTuple):
    cell: str
    rows: int
    first: int


class Classes(NamedTuple):
    """The positive label, and the spellings of each class. Any other spelling is missing."""

    label: str
    positive: list[str]
    negative: list[str]


def canonical(label: Any) -> str:
    folded = fold(str(label)).replace("\u2212", "-")
    whole = re.fullmatch(r"(?:\+|(-))?(\d+)(?:[.,]0*)?", folded)
    return "".join(whole.groups("")) if whole else folded


def _positive(found: dict[str, str], stated: Any, where: str) -> str:
    """`found` maps each label's canonical form to how it is shown."""
    shown = text.listing(map(text.quoted, found.values()))
    pair = next((pair for pair in labels.PAIRS if set(found) <= set(pair)), None)
    if stated is None:
        if pair is None:
            raise InputError(f"{where} holds {shown}. Say which is positive with pos_label=.")
        return pair[0]
    wanted = canonical(stated)
    if wanted in found:
        return wanted
    if pair and labels.meaning(wanted) in ("0", "1"):  # A rule saved on 1/0 is checked on yes/no.
        return pair[labels.meaning(wanted) == "0"]
    if len(found) > 1:
        raise InputError(
            f"{where} holds {shown}, but the positive label is {text.quoted(stated)}. Say which is "
            "positive with pos_label=."
        )
    for label in found:
        if labels.meaning(label) != "0":
            labels.warn_of_no_positives(found[label], stated)
    return wanted


def classify(spellings: list[Spelling], stated: Any, table: Table, column: int) -> Classes:
    where = f"{table.name}, column {text.quoted(table.columns[column])}"
    present = [
        s for s in sorted(spellings, key=lambda s: s.first) if canonical(s.cell) not in MISSING
    ]
    if len(spellings) > MOST_SPELLINGS:
        examples = text.listing(text.quoted(s.cell) for s in present[:3])
        raise InputError(
            f"{where} must hold two labels, but has over {MOST_SPELLINGS:,}, such as {examples}."
        )
    found: dict[str, str] = {}
    rows: Counter[str] = Counter()
    for spelling in present:
        rows[found.setdefault(canonical(spelling.cell), spelling.cell.strip())] += spelling.rows
    if len(found) > 2:
        rarest = rows.most_common()[-1][0]
        first = next(s.first for s in present if s.cell.strip() == rarest)
        raise InputError(
            f"{where} must hold two labels, but has {len(found)}: {labels.describe(rows)}. "
            f"{text.quoted(rarest)} is first in {table.row(first)}. Correct or remove the odd ones."
        )
    positive = _positive(found, stated, where)
    return Classes(
        found.get(positive, positive) if stated is None else str(stated),
        [s.cell for s in present if canonical(s.cell) == positive],
        [s.cell for s in present if canonical(s.cell) != positive],
    )

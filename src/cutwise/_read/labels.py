"""Which label is the positive one. It is stated or obvious, and never guessed."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwise._base import text
from cutwise._base.arrays import Array, Bools
from cutwise._base.errors import InputError, warn
from cutwise._read.containers import factorize

PAIRS = (
    ("1", "0"),
    ("1", "-1"),
    ("true", "false"),
    ("yes", "no"),
    ("positive", "negative"),
    ("阳性", "阴性"),
)
"""The labels in files that have an obvious positive, which is the first."""


def meaning(label: Any) -> str:
    """ "1" for any obvious positive, "0" for any obvious negative, and otherwise the label."""
    word = str(label).strip().casefold().removesuffix(".0")
    return next(("10"[pair.index(word)] for pair in PAIRS if word in pair), word)


def warn_if_swapped(before: Any, now: Any) -> None:
    """Two samples' positive labels differ, and not as a name differs from its recoding to 1."""
    a, b = meaning(before), meaning(now)
    if None not in (before, now) and a != b and a.isdigit() == b.isdigit():
        warn(
            f"The positive label was {text.quoted(before)}, but in the new cases it is "
            f"{text.quoted(now)}. If those are different classes, correct pos_label=."
        )


def warn_of_no_positives(label: Any, pos_label: Any) -> None:
    warn(
        f"No row has the positive label {text.quoted(pos_label)}, so all rows, labelled "
        f"{text.quoted(label)}, count as negatives. If they are not, correct pos_label=."
    )


def describe(counts: Mapping[Any, int]) -> str:
    """Labels with their numbers of rows, the commonest first."""
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return text.listing(f"{text.quoted(v)} ({text.plural(n, 'row')})" for v, n in ordered)


def two_labels(values: Array, name: str) -> tuple[list[Any], Bools]:
    """The one or two labels, and which rows hold the last of them."""
    if values.dtype.kind in "biuf":
        low, high = values.min(), values.max()
        is_high: Bools = values == high
        if low == high:
            return [high.item()], is_high
        adjacent = values.dtype.kind != "f" and int(high) - int(low) == 1
        if adjacent or np.count_nonzero(is_high) + np.count_nonzero(values == low) == len(values):
            return [low.item(), high.item()], is_high
    labels, codes = factorize(values, name)
    if len(labels) > 2:
        counts = dict(zip(labels, np.bincount(codes).tolist(), strict=True))
        swapped = values.dtype.kind == "f" and len(labels) > 10
        raise InputError(
            f"{name} must have two labels, but has {len(labels):,}: {describe(counts)}. "
            + ("Labels come first, then scores." if swapped else "Recode them into two classes.")
        )
    return labels, codes == len(labels) - 1


def obvious(labels: list[Any]) -> bool:
    """Whether 1 (or True) is evidently the positive one."""
    return set(labels) <= {0, 1} or set(labels) <= {-1, 1}


def positive_label(labels: list[Any], pos_label: Any, name: str = "y_true") -> Any:
    """The positive label. With a single label in the data it may be one that is absent."""
    found = text.listing(map(text.quoted, labels))
    if pos_label is None:
        if not obvious(labels):
            raise InputError(f"{name} holds {found}. Say which is positive with pos_label=.")
        return 1
    if np.ndim(pos_label):
        raise InputError(f"pos_label must be one label, not {pos_label!r}.")
    pos_label = pos_label.item() if isinstance(pos_label, np.generic) else pos_label
    same_kind = isinstance(pos_label, str) == isinstance(labels[0], str)
    if pos_label not in labels and (len(labels) == 2 or not same_kind):
        raise InputError(f"pos_label is {text.quoted(pos_label)}, but {name} holds {found}.")
    if pos_label not in labels and isinstance(pos_label, str):
        a, b = meaning(labels[0]), meaning(pos_label)
        if a == b or (
            not a.endswith(b)
            and not b.endswith(a)
            and difflib.get_close_matches(a, [b], cutoff=0.8)
        ):
            warn_of_no_positives(labels[0], pos_label)  # A slip, unlike "normal" and "abnormal".
    return pos_label

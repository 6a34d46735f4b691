"""A file as the next batch of a saved state."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cutwise._base import extras, files, text
from cutwise._base.errors import InputError, message_of, warn
from cutwise._base.files import PathLike
from cutwise._base.messages import Message
from cutwise._count import group_names
from cutwise._count.counts import ScoreCounts
from cutwise._decide.decision_rule import DecisionRule
from cutwise._decide.monitoring.state import Monitoring, load_monitor
from cutwise._decide.monitoring.watching import monitor
from cutwise._present.workflows import opening
from cutwise._present.workflows.checking import counts_by_group, counts_of_all
from cutwise._read.files.dataset import Dataset

_SAME_FILE = Message(
    "same_file",
    "This file is byte for byte an earlier batch's. If it holds the same cases, they have now "
    "been counted twice, and the alarm's promise is void.",
)


class Batch(NamedTuple):
    name: str | None
    confidence: float
    new_clusters: bool
    sheet: str | None


def _hash(data: Dataset, sheet: str | None) -> str:
    """Of the bytes that were read, however they were named, piped or compressed."""
    whole = hashlib.sha256(ascii(sheet).encode())
    for path in data.workspace.opened:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]


def _require_same_score(last: Monitoring, data: Dataset) -> None:
    """A column may be renamed. But an alarm that the wrong one raised could not be taken back."""
    before, now = text.fold(last._score or ""), data.names["s0"]
    if before != text.fold(now) and before in map(text.fold, data.table.names()):
        raise InputError(
            f"The last batch's scores were in {text.quoted(last._score)}, which {data.name} has "
            f"too, but these would come from {text.quoted(now)}. Give each score its own state."
        )


def count_batch(rule: DecisionRule, data: Dataset, batch: Batch, state: Path) -> Monitoring:
    """Add the batch to the state. The file then holds all of it or, on any failure, none."""
    digest = _hash(data, batch.sheet)
    if data.groups:
        known = group_names.matched(data.groups, rule._groups())
        counts: ScoreCounts | Mapping[str, ScoreCounts] = counts_by_group(
            rule, data, set(data.groups) - set(known)
        )
    else:
        counts = counts_of_all(rule, data)
    notes = []
    if n_dropped := data.n_incomplete() if data.request.drop_missing else 0:
        notes.append(f"{text.plural(n_dropped, 'row')} of this batch had a missing value.")

    with files.locked(state):  # From reading the state to replacing it, so that no run is lost.
        last = load_monitor(state) if os.path.lexists(state) else None
        if last is not None:
            _require_same_score(last, data)
        found = monitor(
            rule,
            counts,
            previous=last,
            batch_id=digest if batch.name is None else batch.name,
            confidence=batch.confidence,
            new_clusters=batch.new_clusters,
        )
        if last is not None and digest in (*last._files, *last.batch_ids):
            notes.append(_SAME_FILE)
        hashes = found._files if batch.name is None else (*found._files, digest)
        found = replace(found, notes=(*found.notes, *notes), _files=hashes, _score=data.names["s0"])
        found._write(state)
    return found


def check_plot(path: Path, inputs: Sequence[PathLike]) -> None:
    """Before the batch is counted."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The plot {path} must be a .png, .svg or .pdf file.")
    opening.protect(path, *inputs)
    extras.require("plot", "Drawing the history", "matplotlib")


def draw(found: Monitoring, path: Path) -> None:
    """The batch is counted by now, so a failure here must not hide its exit code."""
    from cutwise._present import history_charts
    from cutwise._present.report import images

    charts = [history_charts.chart(found, show) for show in history_charts.SHOWN]
    try:
        files.write_bytes(path, images.stacked(charts, path.suffix.lower().removeprefix(".")))
    except InputError as error:
        warn(message_of(error))

"""What a command prints: results to standard output, notes and errors to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import Any, TextIO

_FLAGS = {
    "lower_is_positive=True": "--lower-is-positive",
    'missing="drop"': "--drop-missing",
    'prevalence="sample"': "--prevalence sample",
    "prevalence=0.02": "--prevalence 0.02",
    "prevalence=": "--prevalence",
    "pos_label=": "--positive",
    "sample_weight=": "--weight",
    "memory_limit=": "--memory-limit",
    "cluster=": "--cluster",
    "encoding=": "--encoding",
    "decimal=": "--decimal",
    "sheet=": "--sheet",
    "fit_calibrator turns": "`cutwise calibrate --save` turns",
}
_OPTION = re.compile(r"(?<![\w'/])(" + "|".join(map(re.escape, _FLAGS)) + r")(?![\w=])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_told: set[str] = set()


def in_flags(message: str) -> str:
    """The library's messages name its arguments. Name our flags instead."""
    return _OPTION.sub(lambda found: _FLAGS[found[1]], message)


def _print(message: str, stream: TextIO) -> None:
    lines = _CONTROL.sub(lambda found: repr(found[0])[1:-1], message).split("\n")
    if stream.isatty():  # Sentences are wrapped; tables, which are indented, are not.
        width = min(shutil.get_terminal_size().columns, 100)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [line if line.startswith(" ") else wrapper.fill(line) for line in lines]
    print("\n".join(lines), file=stream, flush=True)


def tell(message: str) -> None:
    _print(message, sys.stderr)


def notes(found: Iterable[str]) -> None:
    """Each once: a result may carry a note that was also raised as a warning."""
    for note in found:
        if note not in _told:
            _told.add(note)
            tell(f"Note: {in_flags(note)}")


def forget_notes() -> None:
    _told.clear()


def show(result: Any, *, as_json: bool, text: str | None = None) -> None:
    """Print a result. The notes at the end of its text go to standard error, in both forms."""
    from cutwise._base.results import to_json

    body, *trailing = (str(result) if text is None else text).split("\nNote: ")
    _print(to_json(result) if as_json else body, sys.stdout)
    notes(trailing)

"""A task for a worker, which also shows itself as a command and as Python."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cutwise._app.controls import Choices
from cutwise._app.uploads import Upload
from cutwise._base import text
from cutwise._base.fields import Fields
from cutwise._base.saving import files
from cutwise._cli.options import flag
from cutwise._read.roles import ROLES

_OTHER_FLAGS = {"path": ["-o"], "target": ["-o"], "id_column": ["--id"]}
_SWITCHES = {
    "drop": ("drop_missing", "missing", "drop"),
    "real": ("no_missing_codes", "missing_values", []),
    "labelled": ("labelled_only", "labelled_only", True),
    "by_class": ("sampled_by_class", "sampled_by_class", True),
}
"""For each control: the command's option, and the argument in Python with its value."""


class Task(NamedTuple):
    name: str
    """The command's."""
    options: Fields
    """By the names of its function's parameters."""
    python: Sequence[str] = ()
    inputs: Mapping[str, Path] = {}
    """By the names that the command knows them by."""
    output: str | None = None
    """The file or folder that it writes."""

    @property
    def words(self) -> list[str]:
        """What follows `cutwise`. It is only shown."""
        words = [self.name]
        for name, value in self.options.items():
            before = [] if name in ("saved", "file") else [flag(name)]
            before = _OTHER_FLAGS.get(name, before)
            for one in value if isinstance(value, list) else [value]:
                # A file's name must not be taken for an option.
                is_odd = not before and str(one).startswith("-")
                words += before if one is True else [*before, "./" * is_odd + str(one)]
        return words

    @property
    def command(self) -> str:
        return files.command_line(["cutwise", *self.words])

    @property
    def script(self) -> str:
        return "\n".join(["import cutwise as cw", "", *self.python])


class Code(str):
    """An argument that is Python already."""

    def __repr__(self) -> str:
        return str(self)


def typed_levels(typed: str) -> list[str]:
    return next(csv.reader([typed], skipinitialspace=True))


class Options:
    """The same options for a command and for a function."""

    def __init__(self, **first: object) -> None:
        self.options: Fields = first
        self.arguments: Fields = {}

    def add(self, name: str, value: object, argument: str = "", in_python: object = None) -> None:
        """Unless it is empty. In Python it has the same name and value, if no others are given."""
        if value not in ("", []):
            self.options[name] = value
            self.arguments[argument or name] = value if in_python is None else in_python

    def add_share(self, choices: Choices, control: str) -> None:
        if choices.get(control):
            share = choices.share(control)
            self.add(control, share, in_python=Code(share))

    def add_switches(self, choices: Choices, *controls: str) -> None:
        for control in filter(choices.get, controls):
            name, *in_python = _SWITCHES[control]
            self.add(name, True, str(in_python[0]), in_python[1])

    def add_reading(self, choices: Choices) -> None:
        for name in "encoding", "sheet", "decimal", "memory_limit":
            self.add(name, choices.get(name))
        if header := choices.get("header"):
            self.add(
                "header" if header == "names" else "no_header", True, "header", header == "names"
            )
        self.add_switches(choices, "drop", "real")
        codes = [code.strip() for code in choices.get("unknown").split(";") if code.strip()]
        self.add("missing_value", codes, "missing_values")

    def add_scores(self, choices: Choices, scores: list[str]) -> None:
        self.add("score", scores)
        self.add(
            "lower_is_positive", [s for s in scores if choices.get(f"direction.{s}") == "lower"]
        )
        typed = {score: choices.get(f"levels.{score}").strip() for score in scores}
        if levels := {score: typed_levels(own) for score, own in typed.items() if own}:
            self.add("levels", list(typed.values()), in_python=levels)

    def add_outcome(self, choices: Choices, saved_roles: Collection[str] = ()) -> None:
        """With how the cases came about. What the page hides is left out."""
        self.add("label", choices.get("label"))
        if choices.all("also_positive"):
            choices.required("positive")
        positive = list(dict.fromkeys([*choices.all("positive"), *choices.all("also_positive")]))
        self.add("positive", positive, "pos_label", positive[0] if len(positive) == 1 else None)
        self.add("negative", choices.all("negative"), "neg_label")
        for name, role in ROLES.items():
            if name != "id":
                self.add(name, choices.get(name), role.argument)
        if choices.get("time") or "time" in saved_roles:
            if choices.get("horizon") or not saved_roles:
                horizon = f"{choices.number('horizon'):f}"
                self.add("horizon", [float(horizon)], in_python=Code(horizon))
            self.add("competing", choices.all("competing"))
        self.add("merge_rows", choices.get("merge_rows"))
        self.add_switches(choices, "labelled")
        if choices.get("weight") or "weight" in saved_roles:
            self.add_switches(choices, "by_class")

    def call(self, function: str, *first: object) -> str:
        named = (f"{name}={value!r}" for name, value in self.arguments.items())
        lines = (f"    {one},\n" for one in (*map(repr, first), *named))
        return "".join([f"cw.{function}(\n", *lines, ")"])


def preview(upload: Upload, choices: Choices, *, whole: bool = False) -> Task:
    form: Fields = {name: choices.get(name) or None for name in ("encoding", "sheet", "decimal")}
    form["header"] = {"names": True, "data": False}.get(choices.get("header"))
    return Task("preview", form | {"whole": whole}, inputs={upload.name: upload.path})


def beside(upload: Upload, name: str) -> str:
    """A name for an output that is not the input's."""
    return f"cutwise-{name}" if name.casefold() == upload.name.casefold() else name


def rule_name(markers: Sequence[str]) -> str:
    stem = re.sub(r"\W+", "-", " ".join(markers)).strip("-")
    return f"rule-{text.shortened(stem, 60).replace('…', '-')}.json" if stem else "rule.json"

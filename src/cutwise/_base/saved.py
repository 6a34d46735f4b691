"""Versioned JSON for what users save. Loading runs no code and trusts no field."""

import json
import math
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from cutwise._base import files, options
from cutwise._base.errors import InputError
from cutwise._base.files import PathLike
from cutwise._base.results import Estimate, to_json

T = TypeVar("T")

VERSION = 1
_MOST_BYTES = 64 * 2**20
_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}


def header(kind: str) -> dict[str, Any]:
    return {"format": "cutwise", "version": VERSION, "kind": kind}


def save(path: PathLike, thing: Any) -> None:
    files.write_text(path, to_json(thing) + "\n")


class Record:
    """A JSON object whose fields are checked as they are read."""

    def __init__(self, fields: Any, name: str) -> None:
        if not isinstance(fields, dict):
            raise InputError(f"{name} must be an object.")
        self.fields: dict[str, Any] = fields

    def raw(self, key: str, *types: type) -> Any:
        if key not in self.fields:
            raise InputError(f"{key} is missing.")
        if types and type(self.fields[key]) not in types:
            raise InputError(f"{key} has the wrong type.")
        return self.fields[key]

    def child(self, key: str) -> "Record":
        return Record(self.raw(key), key)

    def optional(self, key: str, build: Callable[["Record"], T]) -> T | None:
        return None if self.raw(key) is None else build(self.child(key))

    def number(self, key: str, *, nan: bool = False) -> float:
        return number(self.raw(key), key, nan=nan)

    def count(self, key: str) -> int:
        return options.whole(self.raw(key), key, 0, 2**63)

    def flag(self, key: str) -> bool:
        return options.flag(self.raw(key), key)

    def choice(self, key: str, allowed: Collection[str]) -> str:
        return options.choice(self.raw(key), key, allowed)

    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.raw("notes", list)))

    def estimate(self) -> Estimate:
        value, low, high, std_error = (
            self.number(key, nan=True) for key in ("value", "low", "high", "std_error")
        )
        confidence = options.share(self.raw("confidence"), "confidence")
        return Estimate(
            value, low, high, std_error, self.raw("method", str), confidence, self.notes()
        )


def number(value: Any, name: str, *, nan: bool = False) -> float:
    """A number as strict JSON holds it."""
    if value in ("inf", "-inf") or (nan and value is None):
        return _NOT_FINITE[value]
    return options.real(value, name)


def load(path: PathLike, builders: dict[str, Callable[[Record], T]], noun: str) -> T:
    """Read a saved file of one of the kinds in `builders`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        fields = json.loads(content) if len(content) <= _MOST_BYTES else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a saved {noun}: it is not JSON.") from None
    if not isinstance(fields, dict) or fields.get("format") != "cutwise":
        raise InputError(f"{path} is not a {noun} that cutwise saved.")
    version, kind = fields.get("version"), fields.get("kind")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} was saved by a newer cutwise, in format version {version}; "
            f"this one reads up to version {VERSION}. Upgrade cutwise."
        )
    if isinstance(kind, str) and kind not in builders:
        raise InputError(f"{path} holds a {kind!r}, not a {noun}.")
    try:
        record = Record(fields, "the file")
        options.whole(record.raw("version", int), "version", 1, VERSION)
        return builders[record.choice("kind", builders)](record)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error} Save the {noun} again.") from None

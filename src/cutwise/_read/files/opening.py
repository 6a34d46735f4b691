"""From paths to one `Table`: standard input, compression, parts, lists and a joined file."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from cutwise._base import text
from cutwise._base.errors import InputError, input_error
from cutwise._base.files import PathLike
from cutwise._base.messages import Message, option
from cutwise._read import class_tables
from cutwise._read.class_columns import is_pattern
from cutwise._read.files import joining, paths
from cutwise._read.files.file import EmptyFileError, File, Wanted
from cutwise._read.files.formats import FORMATS, parquet, workbook
from cutwise._read.files.lists import as_list
from cutwise._read.files.stacking import Part, stacked
from cutwise._read.files.table import Table
from cutwise._read.files.workspace import Workspace, unreadable
from cutwise._read.source import FileOptions, Request, is_number

_GZIP = b"\x1f\x8b"


def _kept(source: PathLike, opener: Callable[[Any], Any], workspace: Workspace) -> Path:
    """A copy of a stream in the workspace, where it can be read more than once."""
    if source not in workspace.copies:
        path = workspace.new_file()
        with opener(source) as stream, path.open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        workspace.copies[source] = path
    return workspace.copies[source]


def is_workbook(path: PathLike) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(8).startswith(workbook.STARTS)


def _open_file(file: File) -> Table:
    if not file.path.is_file():  # A pipe.
        file = replace(file, path=_kept(file.path, partial(open, mode="rb"), file.workspace))
    if file.start.startswith(_GZIP):
        try:  # DuckDB reads gzip on one thread.
            file = replace(file, path=_kept(file.path, gzip.open, file.workspace))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{file.name} is a damaged or cut-off gzip file.") from None
    file.workspace.opened.append(file.path)
    return next(kind for kind in FORMATS if kind.recognises(file)).open_table(file)


def _open_parts(
    name: str, parts: list[Path], wanted: Wanted, form: FileOptions, workspace: Workspace
) -> Table:
    paths.refuse_versioned(name, parts)
    if all(map(paths.is_parquet, parts)):
        workspace.opened += parts
        return parquet.open_parts(parts, name, workspace, every_column=wanted.every_column)
    if other := next(
        (part for part in parts if part.suffix == ".parquet" or paths.is_parquet(part)), None
    ):
        odd = next(part for part in parts if not paths.is_parquet(part))
        raise InputError(f"{name} has Parquet parts, such as {other}, but {odd} is not Parquet.")
    keys = paths.folder_keys(parts)
    # A column may be in the folders' names, so a part's header need not have it.
    within = wanted._replace(needed=[one for one in wanted.needed if one not in keys])
    opened = []
    for part in parts:
        with suppress(EmptyFileError):  # Spark writes a file for a partition with no rows too.
            table = _open_file(File(part, str(part), within, form, workspace))
            if wanted.is_a_list:
                table = as_list(table, wanted.numbers[0], form)
            values = paths.folder_values(part)
            own_keys = [key for key in keys if not (table.has(key) or wanted.is_a_list)]
            opened.append(Part(table, {key: values[key] for key in own_keys}))
    if not opened:
        raise EmptyFileError(name)
    table = stacked(name, opened, wanted, form.decimal)
    if not all(part.name.startswith("part") for part in parts):  # They may not belong together.
        template = "{name} stands for {n:plural file}: {files:listing}."
        files = [part.name for part in parts]
        table.notes.append(Message("several_files", template, name=name, n=len(files), files=files))
    return table


def _open(path: object, wanted: Wanted, form: FileOptions, workspace: Workspace) -> Table:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        given = text.quoted(path) if path == "" else type(path).__name__
        raise InputError(f"Expected the path of a file, not {given}.")
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("The file is -, but nothing is piped to standard input.")
            piped = _kept(path, lambda _: nullcontext(sys.stdin.buffer), workspace)
            return _open_file(File(piped, name, wanted, form, workspace))
        parts = paths.parts_of(path)
        if parts == [Path(path)]:
            return _open_file(File(parts[0], name, wanted, form, workspace))
        if parts:
            table = _open_parts(name, parts, wanted, form, workspace)
            if others := paths.passed_over(path, parts):
                template = "In {name}, only the parts are read, and not {files:listing}."
                table.notes.append(Message("files_passed_over", template, name=name, files=others))
            return table
    except (OSError, duckdb.Error) as error:
        raise unreadable(name, error) from None
    if os.path.isdir(path):
        raise InputError(f"The folder {name} holds no Parquet, CSV or JSON Lines files.")
    raise InputError(f"There is no file {name}.")


def _open_lists(request: Request, form: FileOptions, workspace: Workspace) -> Table:
    (score,), label, positive = request.scores, request.label, str(request.pos_label)
    assert label is not None
    negative = "negative" if positive == "positive" else f"not {positive}"
    wanted = Wanted([score], numbers=[score], is_a_list=True)
    parts = [
        Part(as_list(_open(path, wanted, form, workspace), score, form), {label: value})
        for path, value in ((form.positive_scores, positive), (form.negative_scores, negative))
    ]
    name = " and ".join(part.table.name for part in parts)
    return stacked(name, parts, wanted, form.decimal)


def _open_joined(
    path: object, wanted: Wanted, request: Request, form: FileOptions, workspace: Workspace
) -> Table:
    assert form.join is not None and form.on is not None

    def form_with(key: str) -> FileOptions:
        """A file whose key has a name has a header, even if the other file has none."""
        return replace(form, header=None) if form.header is False and not key.isdigit() else form

    first_key, _ = joining.keys_in(form.on)
    first = _open(
        path,
        wanted._replace(needed=[first_key, *wanted.needed], optional=[form.on, *wanted.optional]),
        form_with(first_key),
        workspace,
    )
    _, second_key = joining.keys_in(form.on, first)

    def there(names: list[str]) -> dict[str, str]:
        return {name: joining.name_in_second(name, os.fspath(form.join or "")) for name in names}

    lacking = there([name for name in wanted.needed if not first.has(name)])
    optional = there([name for name in wanted.optional if not first.has(name)])
    shared = [name for name in wanted.needed if first.has(name) and name != first_key]
    numbers = list(there(list(wanted.numbers)).values())
    wanted_there = Wanted(
        needed=[second_key, *lacking.values()],
        optional=[*optional.values(), *shared],
        numbers=numbers,
        codes=list(there(list(wanted.codes)).values()),
    )
    sheet = None if first.style.origin == "workbook" else form.sheet
    second = _open(
        form.join,
        wanted_there,
        replace(form_with(second_key), sheet=sheet, join=None, on=None),
        workspace,
    )

    taken = lacking | {name: own for name, own in optional.items() if second.has(own)}
    in_both = [name for name in shared if second.has(name)]
    example = f"{Path(form.join).name}:{(in_both or shared or ['label'])[0]}"
    if not taken and wanted.needed:
        raise InputError(
            f"{first.name} has all the named columns, so none would come from {second.name}. To "
            f"take one from there all the same, name it as in {text.quoted(example)}."
        )
    table = joining.joined(first, second, form.on, taken, request)
    table.unloaded = [own.name for own in (*first.fields, *second.fields)]
    if in_both and form.header is not False:
        template = (
            "Both files have {names:names}, which is read from {first}. For the other's, write "
            "{example:quoted}."
        )
        table.notes.append(
            Message("in_both", template, names=in_both, first=first.name, example=example)
        )
    return table


def open_whole(path: object, form: FileOptions, workspace: Workspace) -> Table:
    """Every column, before it is known which are wanted."""
    first = _open(path, Wanted([], every_name=True), form, workspace)
    if first.style.origin == "other":  # In JSON, not every name need lead to a value.
        return _open(path, Wanted([], first.names(), every_column=True), form, workspace)
    return _open(path, Wanted(first.names(), every_column=True), form, workspace)


def with_classes(
    path: object, request: Request, form: FileOptions, workspace: Workspace
) -> Request:
    """The request with any patterns as the columns that they match."""
    if request.class_scores is None:
        return request
    known = [] if request.label is None or is_pattern(request.label) else [request.label]
    wanted, alone = Wanted(known, every_name=True), replace(form, join=None, on=None)
    tables = [_open(one, wanted, alone, workspace) for one in (path, form.join) if one is not None]
    workspace.opened.clear()
    names = dict.fromkeys(name for table in tables for name in table.names())
    return class_tables.expanded(request, list(names), text.listing(one.name for one in tables))


def open_table(path: object, request: Request, form: FileOptions, workspace: Workspace) -> Table:
    """The table that has the requested columns, or else the likeliest one."""
    inputs = form.inputs(path)
    if sum(one == "-" for one in inputs) > 1:
        raise InputError("Only one of the files can be standard input.")
    if form.has_lists and (path is not None or form.join is not None):
        template = (
            "{lists} takes the place of the file, and of {option.join}. Give one or the other."
        )
        raise input_error("lists_and_file", template, lists=option("positive_scores"))
    names = request.names()
    wanted = Wanted(
        needed=[name for role, name in names.items() if role not in request.optional],
        optional=[name for role, name in names.items() if role in request.optional],
        numbers=[name for role, name in names.items() if is_number(role)],
        every_column=request.every_column,
        codes=[
            name
            for name, stated in zip(request.scores, request.stated_levels(), strict=False)
            if stated.are_numbers
        ],
    )
    if form.has_lists:
        table = _open_lists(request, form, workspace)
    elif form.join is not None:
        table = _open_joined(path, wanted, request, form, workspace)
    else:
        table = _open(path, wanted, form, workspace)
    if (
        form.sheet is not None
        and table.style.origin != "workbook"
        and not any(map(is_workbook, inputs))
    ):
        template = "{name} is not a workbook, so {option.sheet} does not apply."
        raise input_error("no_sheets", template, name=table.name)
    return table

"""Counting a table's columns: in memory if they fit, and otherwise by score ranges on disk."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, cast

from cutwise._base import options, text
from cutwise._base.errors import InputError, input_error
from cutwise._base.files import PathLike
from cutwise._base.messages import option
from cutwise._base.options import Missing
from cutwise._count.counts import ScoreCounts, count
from cutwise._count.large_files import BYTES_TO_SORT, count_on_disk
from cutwise._count.origin import Origin
from cutwise._read import labels
from cutwise._read.cases import CaseColumns, Cases, complete_cases
from cutwise._read.levels import for_each
from cutwise._read.source import FileOptions, Request, Source, score_role

if TYPE_CHECKING:
    from cutwise._read.files.dataset import Dataset

_BYTES_TO_KEEP_ROWS = 80  # For each row, when it stays whole beside its sorted copy.


def origin_of(source: Source, score: int) -> Origin:
    names = source.names
    return Origin(
        positive=source.pos_label,
        label=names.get("label"),
        score=names[score_role(score)],
        frequency=names.get("frequency"),
        weight=names.get("weight"),
        cluster=names.get("cluster"),
        by=names.get("by"),
        negative=source.neg_labels,
        coding=source.codings[score],
        labelled="label" in names,
        classes=source.request.classes,
    )


def all_rows(source: Source, scores: Sequence[int], purpose: str) -> CaseColumns:
    """For what cannot yet go by score ranges."""
    if not source.fits_in_memory(_BYTES_TO_KEEP_ROWS):
        raise input_error(
            "needs_memory",
            "{name} is beyond {option.memory_limit}, but {purpose} needs all its rows in memory.",
            name=source.name,
            purpose=purpose,
        )
    return source.columns(scores)


def _columns_in_memory(source: Source, score: int) -> CaseColumns | None:
    """None if they are too large, and must be counted on disk."""
    if "cluster" in source.names:
        return all_rows(source, [score], option("cluster"))
    return source.columns([score]) if source.fits_in_memory(BYTES_TO_SORT) else None


def _counted(
    source: Source, score: int, lower: bool, columns: CaseColumns | None, group: int | None = None
) -> ScoreCounts | None:
    """None if no row is complete."""
    origin = origin_of(source, score)
    if columns is None:  # Only a file can be too large.
        sample = count_on_disk(cast("Dataset", source), score, lower, origin, group)
        return None if sample is None else ScoreCounts(sample, source.notes)
    cases = complete_cases(columns)
    return ScoreCounts(count(cases, lower, origin), source.notes) if len(cases.positive) else None


def _no_complete_row(source: Source, *scores: int) -> InputError:
    names = ", ".join(text.quoted(source.names[score_role(i)]) for i in scores)
    return InputError(
        f"{source.name} has no row that is complete in {names} and the other columns used."
    )


def count_score(source: Source, score: int, lower_is_positive: bool) -> ScoreCounts:
    """The counts for the score at this position in the request."""
    counts = _counted(source, score, lower_is_positive, _columns_in_memory(source, score))
    if counts is None:
        raise _no_complete_row(source, score)
    return counts


def count_groups(
    source: Source, score: int, lower_is_positive: bool
) -> dict[str, ScoreCounts | None]:
    """Each group's counts, or None if all its rows were dropped."""
    columns = _columns_in_memory(source, score)
    split = None if columns is None else columns.by_group(len(source.groups))
    return {
        group: _counted(source, score, lower_is_positive, split[i] if split else None, i)
        for i, group in enumerate(source.groups)
    }


def none_empty(groups: Mapping[str, ScoreCounts | None]) -> dict[str, ScoreCounts]:
    if empty := [group for group, own in groups.items() if own is None]:
        raise InputError(f"Every row of the group {text.names(empty)} has a missing value.")
    return {group: own for group, own in groups.items() if own is not None}


def paired_cases(source: Source, a: int, b: int) -> Cases:
    """The rows that are complete in two scores."""
    cases = complete_cases(all_rows(source, [a, b], "a paired comparison"))
    if not len(cases.positive):
        raise _no_complete_row(source, a, b)
    return cases


def tabulate_file(
    path: PathLike | None = None,
    *,
    label: str | None = None,
    score: str | None = None,
    pos_label: object = None,
    neg_label: object = None,
    levels: Iterable[object] | None = None,
    lower_is_positive: bool = False,
    frequency: str | None = None,
    sample_weight: str | None = None,
    cluster: str | None = None,
    missing: Missing = "raise",
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    join: PathLike | None = None,
    on: str | None = None,
    positive_scores: PathLike | None = None,
    negative_scores: PathLike | None = None,
    memory_limit: int | str | None = None,
) -> ScoreCounts:
    r"""`tabulate` for the named columns of a file, of any size.

    Parameters
    ----------
    path : str or path-like
        Text with separators [1]_, JSON, Excel, Parquet, NumPy, SPSS, Stata or SAS; a folder or
        pattern of parts; or "-" for standard input.
    label, score : str
        The columns of the true classes and of the scores. In JSON, a path such as "result.score".
        Without a label, the counts serve only for an alert rate.
    pos_label : object, optional
        The positive label, unless it is obvious. Case and padding do not matter.
    neg_label : object or list, optional
        The negative labels. Rows of any other label are then left out, and counted in ``notes``.
    levels : list, optional
        The categories that the scores are, lowest first. Yes/no results need none.
    lower_is_positive : bool, default False
        Call a case positive when ``score <= threshold``, not ``>=``.
    frequency, sample_weight, cluster : str, optional
        The columns of the sampling design: see `tabulate`.
    missing : {"raise", "drop"}, default "raise"
        "drop" leaves out rows with a missing value, and counts them in ``n_dropped``.
    encoding : str, optional
        Of a text file that is not UTF-8.
    decimal : {".", ","}, optional
        The decimal mark, for a column in which 1,234 or 1.234 could be read both ways.
    sheet : str, optional
        Of a workbook in which several have the columns.
    header : bool, optional
        With False, the columns are named "1", "2" and so on. True keeps a header that looks like a
        row of data, which is otherwise an error.
    join : str or path-like, optional
        A second file, for the columns that the first lacks.
    on : str, optional
        The key that matches their rows: "id", or "id=patient" if its names differ.
    positive_scores, negative_scores : str or path-like, optional
        In place of `path`, `label` and `score`: a file for each class, with one score a line.
    memory_limit : int or str, optional
        In bytes, or such as "2GB". Larger data is sorted on disk, with the same results. The
        default is half of the machine's memory.

    Returns
    -------
    ScoreCounts
        The cases in score order.

    Notes
    -----
    Nothing about a file is guessed. What could be read in two ways is an error that names the
    option to give.

    References
    ----------
    .. [1] Shafranovich (2005). Common format and MIME type for comma-separated values (CSV) files.
       RFC 4180.

    Examples
    --------
    >>> import pathlib
    >>> import cutwise as cw
    >>> _ = pathlib.Path("cases.csv").write_text("ill;marker\nno;0,2\nyes;0,7\nyes;0,4\n")
    >>> cw.tabulate_file("cases.csv", label="ill", score="marker")
    ScoreCounts(2 positives, 1 negative)
    """
    from cutwise._read.files.dataset import open_dataset  # DuckDB is slow to import.

    lower_is_positive = options.flag(lower_is_positive, "lower_is_positive")
    drop_missing = options.drops(missing)
    form = FileOptions(
        encoding=encoding,
        decimal=decimal,
        sheet=sheet,
        header=header,
        join=join,
        on=on,
        positive_scores=positive_scores,
        negative_scores=negative_scores,
        memory_limit=memory_limit,
    )
    if form.has_lists:
        label, score = label or "label", score or "score"
    if not (isinstance(label, str | None) and isinstance(score, str)):
        raise InputError("label and score must be the names of columns.")
    if label is None:
        labels.refuse_without_labels(pos_label, neg_label)
    request = Request(
        scores=[score],
        neg_labels=labels.listed(neg_label),
        levels=for_each(levels, [score]),
        label=label,
        pos_label=pos_label,
        frequency=frequency,
        weight=sample_weight,
        cluster=cluster,
        drop_missing=drop_missing,
    )
    with open_dataset(path, request, form) as data:
        return count_score(data, 0, lower_is_positive)

"""The options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


def share(word: str) -> float:
    """0.05 or 5%."""
    try:
        return float(str(word).replace("%", "e-2"))
    except ValueError:
        raise BadParameter("Give a number, such as 0.05 or 5%.") from None


def _in(panel: str, flag: str, metavar: str | None, words: str) -> Any:
    parser = share if metavar in ("RATE", "LEVEL") else None
    return Option(
        flag, parser=parser, metavar=metavar, help=words, rich_help_panel=panel, show_default=False
    )


File = Annotated[
    str,
    Argument(metavar="FILE", help="CSV, TSV, Excel, JSON Lines or Parquet; - for standard input."),
]
SavedFile = Annotated[Path, Argument(metavar="RULE", help="A file that --save wrote.")]
Json = Annotated[bool, Option("--json", help="Print strict JSON.")]
Confidence = Annotated[float, Option(parser=share, metavar="LEVEL", help="The confidence level.")]
Thresholds = Annotated[
    list[str] | None,
    Option(
        "--threshold",
        metavar="NUMBER",
        help="Show the rates here. Give one, or one for each score.",
    ),
]


@dataclass
class Columns:
    label: Annotated[str | None, _in("Data", "--label", "COLUMN", "The true class.")] = None
    score: Annotated[
        list[str] | None,
        _in("Data", "--score", "COLUMN", "The score. evaluate and report take several."),
    ] = None
    positive: Annotated[
        str | None, _in("Data", "--positive", "LABEL", "The positive label, unless it is obvious.")
    ] = None
    lower_is_positive: Annotated[
        list[str] | None,
        _in("Data", "--lower-is-positive", "SCORE", "Low values of this score point to positive."),
    ] = None
    prevalence: Annotated[
        str | None,
        _in(
            "Data",
            "--prevalence",
            "SHARE",
            "The share of positives where the rule will be used, or 'sample'.",
        ),
    ] = None
    frequency: Annotated[
        str | None, _in("Data", "--frequency", "COLUMN", "How many independent cases each row is.")
    ] = None
    weight: Annotated[str | None, _in("Data", "--weight", "COLUMN", "Sampling weights.")] = None
    cluster: Annotated[
        str | None, _in("Data", "--cluster", "COLUMN", "Marks rows that are not independent.")
    ] = None
    by: Annotated[str | None, _in("Data", "--by", "COLUMN", "Groups to treat separately.")] = None
    drop_missing: Annotated[
        bool, _in("Data", "--drop-missing", None, "Leave out rows with a missing value.")
    ] = False


@dataclass
class Reading:
    encoding: Annotated[
        str | None, _in("File", "--encoding", "NAME", "Of text that is not UTF-8.")
    ] = None
    decimal: Annotated[
        str | None, _in("File", "--decimal", "MARK", "The decimal mark, . or , if it is ambiguous.")
    ] = None
    sheet: Annotated[
        str | None, _in("File", "--sheet", "NAME", "The workbook's sheet, if several fit.")
    ] = None
    memory_limit: Annotated[
        str | None,
        _in("File", "--memory-limit", "SIZE", "Such as 2GB. Larger data is sorted on disk."),
    ] = None


@dataclass
class RateLimits:
    max_fpr: Annotated[
        float | None, _in("Goal", "--max-fpr", "RATE", "Limit the false positive rate.")
    ] = None
    max_fnr: Annotated[
        float | None, _in("Goal", "--max-fnr", "RATE", "Limit the false negative rate.")
    ] = None
    min_sensitivity: Annotated[
        float | None, _in("Goal", "--min-sensitivity", "RATE", "The same as --max-fnr 1-RATE.")
    ] = None
    min_specificity: Annotated[
        float | None, _in("Goal", "--min-specificity", "RATE", "The same as --max-fpr 1-RATE.")
    ] = None


@dataclass
class Costs(RateLimits):
    cost_fp: Annotated[
        float | None, _in("Goal", "--cost-fp", "COST", "Least cost: that of a false positive.")
    ] = None
    cost_fn: Annotated[
        float | None, _in("Goal", "--cost-fn", "COST", "Least cost: that of a false negative.")
    ] = None


@dataclass
class Goals(Costs):
    min_precision: Annotated[
        float | None,
        _in("Goal", "--min-precision", "RATE", "A floor on precision. Needs --prevalence."),
    ] = None
    min_npv: Annotated[
        float | None, _in("Goal", "--min-npv", "RATE", "A floor on NPV. Needs --prevalence.")
    ] = None
    best: Annotated[
        str | None,
        _in("Goal", "--best", "youden|f1|eer", "The best on this sample, with no guarantee."),
    ] = None
    confidence: Annotated[
        float | None,
        _in("Goal", "--confidence", "LEVEL", "With which a limit holds. Default 0.95."),
    ] = None
    no_guarantee: Annotated[
        bool, _in("Goal", "--no-guarantee", None, "Meet the limit on this sample only.")
    ] = False

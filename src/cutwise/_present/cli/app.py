"""The commands' names, options and exit codes."""

import dataclasses
import functools
import inspect
import io
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from cutwise import __version__
from cutwise._base.errors import CutwiseError, CutwiseWarning, UnattainableError
from cutwise._present.cli import output
from cutwise._present.cli.options import (
    Columns,
    Confidence,
    Costs,
    File,
    Goals,
    Json,
    RateLimits,
    Reading,
    SavedFile,
    Thresholds,
    share,
)

BAD_INPUT, UNATTAINABLE = 2, 3

app = typer.Typer(
    name="cutwise",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _run(work: Callable[[], int | None]) -> int:
    failure = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CutwiseWarning)
        try:
            code = work()
        except CutwiseError as error:
            failure = output.in_flags(str(error))
            code = UNATTAINABLE if isinstance(error, UnattainableError) else BAD_INPUT
    output.notes(str(warning.message) for warning in caught if warning.category is CutwiseWarning)
    if failure:
        output.tell(f"Error: {failure}")
    return code or 0


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, since all but the last would be ignored."""
        words = [word.partition("=")[0] for word in args]
        for one in self.params:
            if not one.multiple and sum(w[:1] == "-" and w in one.opts for w in words) > 1:
                ctx.fail(f"Give {one.opts[0]} only once.")
        return super().parse_args(ctx, args)


def command(function: Callable[..., int | None]) -> None:
    """Register a command. A parameter that is a dataclass stands for all of its fields' options."""
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    flat = [p for name, p in parameters.items() if name not in groups]
    flat += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @functools.wraps(function)
    def run(**values: Any) -> None:
        built = {
            n: g(**{f.name: values.pop(f.name) for f in dataclasses.fields(g)})
            for n, g in groups.items()
        }
        output.forget_notes()
        raise typer.Exit(_run(lambda: function(**values, **built)))

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    app.command(cls=_Command)(run)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"cutwise {__version__}")
        raise typer.Exit


@app.callback()
def _cutwise(
    _: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn scores into decisions whose error limit holds on new cases.

    Exit codes: 0 done, 2 bad input, 3 goal unattainable with this data, 4 rule violated.
    """


@command
def evaluate(
    file: File,
    columns: Columns,
    reading: Reading,
    threshold: Thresholds = None,
    confidence: Confidence = 0.95,
    as_json: Json = False,
) -> None:
    """Measure scores: areas with intervals, rates at a threshold, and comparisons."""
    from cutwise._present.cli import measuring

    measuring.evaluate(file, columns, reading, threshold, confidence, as_json)


@command
def threshold(
    file: File,
    columns: Columns,
    goals: Goals,
    reading: Reading,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the rule as JSON.")] = None,
    as_json: Json = False,
) -> None:
    """Choose a threshold for a goal. A limit on each error gives a grey zone."""
    from cutwise._present.cli import deciding

    deciding.threshold(file, columns, reading, goals, save, as_json)


@command
def plan(
    ctx: typer.Context,
    limits: RateLimits,
    confidence: Confidence = 0.95,
    expected: Annotated[
        list[float] | None,
        Option(
            parser=share,
            metavar="RATE",
            help="The true rate you expect, in the limit's terms. Once, or for each limit in turn.",
        ),
    ] = None,
    groups: Annotated[
        int, Option(metavar="N", help="How many groups get a threshold of their own.")
    ] = 1,
    power: Annotated[
        float | None,
        Option(parser=share, metavar="CHANCE", help="Of then meeting the limit. Default 0.8."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find how many cases a limit, a zone or several groups need."""
    from cutwise._present.cli import planning

    typed = [name for name in ctx.params if getattr(limits, name, None) is not None]
    planning.plan(limits, typed, confidence, expected or [], power, groups, as_json)


@command
def apply(
    rule: SavedFile,
    file: File,
    target: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file.")
    ],
    columns: Columns,
    reading: Reading,
    column: Annotated[str | None, Option(metavar="NAME", help="For the added column.")] = None,
    as_json: Json = False,
) -> None:
    """Add a saved rule's decision, or a calibrator's probability, to each row.

    Every row is kept: with --drop-missing, one that has no score or no rule gets an empty cell.
    """
    from cutwise._present.cli import shipping

    shipping.apply(rule, file, target, columns, reading, column, as_json)


@command
def check(
    rule: SavedFile,
    file: File,
    columns: Columns,
    reading: Reading,
    confidence: Confidence = 0.95,
    strict: Annotated[bool, Option("--strict", help="Exit with 4 when inconclusive too.")] = False,
    as_json: Json = False,
) -> int:
    """Test whether a saved rule still holds on new labelled cases."""
    from cutwise._present.cli import shipping

    return shipping.check(rule, file, columns, reading, confidence, strict, as_json)


@command
def shift(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="Labelled cases.")],
    new: Annotated[str, Argument(metavar="NEW", help="New cases, with or without labels.")],
    columns: Columns,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Find the new prevalence, and whether only the prevalence changed."""
    from cutwise._present.cli import measuring

    measuring.shift(reference, new, columns, reading, as_json)


@command
def calibrate(
    file: File,
    columns: Columns,
    reading: Reading,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Fit a calibrator and write it as JSON.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="logistic|isotonic|beta", help="Default logistic.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge scores as probabilities, or fit a calibrator for any scores."""
    from cutwise._present.cli import measuring

    measuring.calibrate(file, columns, reading, method, save, as_json)


@command
def report(
    file: File,
    target: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="The HTML file to write.")
    ],
    columns: Columns,
    goals: Goals,
    reading: Reading,
    threshold: Thresholds = None,
) -> None:
    """Write one interactive page that works offline. A goal is optional."""
    from cutwise._present.cli import reporting

    reporting.report(file, target, columns, reading, goals, threshold)


@command
def theory(
    negative: Annotated[
        str, Option(metavar="NAME:PARAMETERS", help="A SciPy distribution, such as norm:-1,1.")
    ],
    positive: Annotated[
        str, Option(metavar="NAME:PARAMETERS", help="Another, such as gamma:2,scale=3.")
    ],
    goal: Costs,
    prevalence: Annotated[
        str | None, Option(metavar="SHARE", help="Alone, it asks for the least error.")
    ] = None,
    best: Annotated[
        str | None, Option(metavar="youden", help="The least sum of both error rates.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the best possible rule for two known distributions."""
    from cutwise._present.cli import modelling

    modelling.theory(negative, positive, goal, prevalence, best, as_json)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that temporary files are removed.
    app(prog_name="cutwise")

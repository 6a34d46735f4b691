"""`cutwise report`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from cutwise._present.cli import output
from cutwise._present.cli.goal_options import Goals
from cutwise._present.cli.options import Columns, Figures, File, Reading


def report(
    file: File = None,
    *,
    path: Annotated[
        Path,
        Option("--output", "-o", metavar="OUT", help="The file to write: .html, .docx or .xlsx."),
    ],
    columns: Columns,
    given: Goals,
    reading: Reading,
    asked: Figures,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write each figure there as a file too.")
    ] = None,
    figure_format: Annotated[str | None, Option(metavar="png|svg|pdf", help="Default png.")] = None,
) -> None:
    """Write an interactive page, a Word document or a workbook. A goal is optional."""
    from cutwise._present.cli import parsing
    from cutwise._present.workflows.reporting import destination, write_report

    request = parsing.request(columns)
    wish = given.wish(parsing.prevalence(columns.prevalence), request)
    question = parsing.question(columns, asked, given.level())
    target = destination(path, figures, figure_format, parsing.inputs(file, reading))
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = quoted(["cutwise", *sys.argv[1:]])

    with parsing.dataset(file, request, reading, several=True) as data:
        found, refusal = write_report(
            data, target, question, wish, made_by=command, option_names=output.FLAGS
        )

    said = f"Wrote {path}." if figures is None else f"Wrote {path}, and its figures in {figures}."
    output.write([f"{said} Open it in a browser." if target.is_a_page else said])
    output.notes(found.notes)
    if refusal is not None:
        raise refusal

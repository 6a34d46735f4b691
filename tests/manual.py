"""Runs a page's `pycon` and `console` examples in order, in the current folder."""

import doctest
import re
import shlex
import shutil

from support import ROOT

BLOCK = re.compile(r"^```(pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


def _commands(block, cli):
    """A command must succeed, unless `echo $?` follows it."""
    code = 0
    for line, want in COMMAND.findall(block):
        if line == "echo $?":
            got, code = f"{code}\n", 0
        else:
            program, *words = shlex.split(line.replace("\\\n", " "))
            assert program == "cutwise" and code == 0
            code, out, err = cli(words)
            got = out + err
        assert doctest.OutputChecker().check_output(want, got, FLAGS), f"$ {line}\n{got}"
    assert code == 0


def run_examples(page, cli, **names):
    shutil.copytree(ROOT / "examples", "examples")
    for kind, block in BLOCK.findall(page.read_text("utf-8")):
        if kind == "console":
            _commands(block, cli)
            continue
        test, failures = doctest.DocTestParser().get_doctest(block, names, page.name, "", 0), []
        doctest.DocTestRunner(optionflags=FLAGS).run(test, out=failures.append, clear_globs=False)
        assert not failures, "".join(failures)
        names = test.globs

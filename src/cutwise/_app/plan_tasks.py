"""The tasks that need no file: planning a study, and a typed table."""

import re

from cutwise._app.controls import ChoiceError, Choices
from cutwise._app.questions import goal_of, limits_of, typed_rate
from cutwise._app.tasks import Options, Task


def _for_an_interval(choices: Choices) -> Task:
    found, measure = Options(), choices.get("estimate", "sensitivity")
    found.options["estimate"] = measure
    expected = float(choices.share("expected", is_large=True))
    found.add("expected", [expected], in_python=expected)
    # Whoever writes 0.85 for the AUC writes 0.1 for the width.
    found.add(
        "width", float(choices.share("width", is_large=choices.may_be_a_fraction("expected")))
    )
    found.add_share(choices, "prevalence")
    return Task("plan", found.options, [f"found = {found.call('sample_size_for', measure)}"])


def _for_a_comparison(choices: Choices) -> Task:
    aucs = [float(choices.share(control, is_large=True)) for control in ("auc_a", "auc_b")]
    found = Options(estimate="auc-difference", expected=aucs)
    found.add("correlation", float(choices.number("correlation", "0")))
    found.add("power", float(choices.share("power", "80", is_large=True)))
    found.add_share(choices, "prevalence")
    return Task("plan", found.options, [f"found = {found.call('sample_size_to_compare', *aucs)}"])


def plan(choices: Choices) -> Task:
    if choices.get("ask") == "interval":
        return _for_an_interval(choices)
    if choices.get("ask") == "compare":
        return _for_a_comparison(choices)
    if not limits_of(choices.get("ask")):
        choices = choices.changed(ask="miss")
    found, goal, ask = Options(), goal_of(choices), choices.get("ask")
    assert goal is not None
    found.options = goal[0]
    if choices.get("expected"):
        expected = typed_rate(choices, "expected", ask)
        found.add("expected", [expected], in_python=expected)
        if (power := float(choices.share("power", "80", is_large=True))) != 0.8:
            found.add("power", power)
    if (groups := choices.whole("groups", "1")) > 1:
        found.options["groups"] = groups
    is_one_limit = ask != "zone" and groups == 1
    return Task(
        "plan", found.options, [f"found = {found.call('sample_size', goal[1])}"] * is_one_limit
    )


def table(choices: Choices) -> Task:
    found = Options()
    for cell in "tp", "fp", "fn", "tn":
        if not re.fullmatch("[0-9]{1,15}", choices.get(cell)):
            raise ChoiceError("cells", "Give a whole number, or 0, in each of the four cells.")
        found.add(cell, int(choices.get(cell)))
    found.add_share(choices, "prevalence")
    python = [f"found = {found.call('Confusion')}", 'print(found.interval("sensitivity"))']
    return Task("confusion", found.options, python)

"""The command `theory`."""

import difflib
from typing import Any

from scipy import stats

from cutwise._base import options, text
from cutwise._base.errors import InputError
from cutwise._decide.best_goals import BayesRisk
from cutwise._present.cli import output, parsing
from cutwise._present.cli.options import Costs, Goals
from cutwise.theory import Model


def distribution(spec: str, flag: str) -> Any:
    """`name:1,2` or `name:1,scale=2`. The name is looked up and the rest are numbers."""
    families = {
        n: f
        for n, f in vars(stats).items()
        if isinstance(f, stats.rv_continuous | stats.rv_discrete)
    }
    name, _, words = spec.partition(":")
    name = name.strip().lower()
    if name not in families:
        near = difflib.get_close_matches(name, families)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise InputError(
            f"{flag} must be a scipy.stats name with its parameters, such as norm:0,1, not "
            f"{text.quoted(spec)}.{hint}"
        )
    family, given, named = families[name], [], {}
    for word in words.split(",") if words.strip() else []:
        key, equals, digits = word.rpartition("=")
        value = options.finite(
            parsing.number(digits, f"Each parameter of {flag}"), f"Each parameter of {flag}"
        )
        if equals:
            named[key.strip()] = value
        else:
            given.append(value)
    try:
        return family(*given, **named)
    except (TypeError, ValueError):
        takes = [family.shapes, "loc", "scale" if isinstance(family, stats.rv_continuous) else None]
        raise InputError(
            f"{flag}: the parameters of {name} are {', '.join(filter(None, takes))}."
        ) from None


def theory(
    negative: str,
    positive: str,
    given: Costs,
    prevalence: str | None,
    best: str | None,
    as_json: bool,
) -> None:
    share = parsing.prevalence(prevalence)
    goals = parsing.goals(Goals(**vars(given), best=best, no_guarantee=True), prevalence)
    if len(goals) > 1 or not (goals or share):
        raise InputError(
            "Give one goal: a limit such as --max-fpr 0.05, or --prevalence for the least error "
            "or cost."
        )
    model = Model(distribution(negative, "--negative"), distribution(positive, "--positive"))
    decision = model.decide(goals[0] if goals else BayesRisk(prevalence=share))
    figures = {"auc": model.auc(), "likelihood_ratio_auc": model.auc(likelihood_ratio=True)}
    lines = [
        str(decision),
        "AUC {:.6g} with x as the score, and {:.6g} with the likelihood ratio.".format(
            *figures.values()
        ),
    ]
    if share is not None:
        figures |= {
            "prevalence": share,
            "error_rate": decision.error_rate(share),
            "average_precision": model.average_precision(share),
        }
        lines.append(
            f"At prevalence {text.stated(share)}, the rule's error rate is "
            f"{figures['error_rate']:.6g}, and the average precision of x is "
            f"{figures['average_precision']:.6g}."
        )
    output.show(decision.to_dict() | figures, as_json=as_json, text="\n".join(lines))

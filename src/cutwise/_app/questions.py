"""What each question asks for, and the other questions that a refusal offers."""

from typing import NamedTuple

from cutwise._app.controls import ChoiceError, Choices
from cutwise._app.tasks import Code
from cutwise._base import text
from cutwise._base.fields import Fields


class _Limit(NamedTuple):
    option: str
    goal: str
    words: str


_LIMITS = {
    "miss": _Limit("max_fnr", "MaxFNR", "miss at most {}"),
    "alarms": _Limit("max_fpr", "MaxFPR", "keep false alarms under {}"),
    "ppv": _Limit("min_precision", "MinPrecision", "have at least {} of positive calls right"),
    "npv": _Limit("min_npv", "MinNPV", "have at least {} of negative calls right"),
    "alerts": _Limit("max_alert_rate", "MaxAlertRate", "flag at most {} of cases"),
}
"""By their controls, after which their questions are called too."""
FLOORS = "ppv", "npv"
_BEST = {"youden": "Youden", "f1": "FMeasure", "eer": "EqualError"}


def asked(choices: Choices) -> str:
    """The question or, for a cut-off that was given, what it should prove."""
    return choices.get("test" if choices.get("ask") == "fixed" else "ask")


def limits_of(question: str) -> list[str]:
    """The controls whose limits it uses."""
    return ["miss", "alarms"] if question == "zone" else [question] * (question in _LIMITS)


def typed_rate(choices: Choices, control: str, question: str) -> float:
    """What a control says of the rate that this question limits."""
    if question == "ppv":
        return float(choices.precision(control))
    return float(choices.share(control, is_large=question == "npv"))


def _of_limits(choices: Choices, controls: list[str], prevalence: str) -> tuple[Fields, Code]:
    limits = {one: typed_rate(choices, one, one) for one in controls}
    options: Fields = {_LIMITS[control].option: limit for control, limit in limits.items()}
    confidence: float | str | None
    if choices.get("promise") == "average":
        options["on_average"], confidence = True, "average"
    elif choices.get("promise") == "none":
        options["no_guarantee"], confidence = True, None
    elif (confidence := float(choices.share("confidence", "95", is_large=True))) != 0.95:
        options["confidence"] = confidence
    goals = [
        f"cw.{_LIMITS[control].goal}({limit}, confidence={confidence!r}"
        + (f", prevalence={prevalence})" if control in FLOORS else ")")
        for control, limit in limits.items()
    ]
    return options, Code(goals[0] if len(goals) == 1 else f"({', '.join(goals)})")


def goal_of(choices: Choices, prevalence: str = "'sample'") -> tuple[Fields, Code] | None:
    """As the command's options, and in Python, in which the prevalence is given too."""
    if controls := limits_of(question := asked(choices)):
        return _of_limits(choices, controls, prevalence)
    if question == "best":
        best = choices.get("best") if choices.get("best") in _BEST else "youden"
        return {"best": best}, Code(f"cw.{_BEST[best]}()")
    if question != "costs":
        return None
    costs = {name: float(choices.number(name, "1")) for name in ("cost_fn", "cost_fp")}
    for name in (name for name, cost in costs.items() if cost <= 0):
        raise ChoiceError(name, "A cost must be above 0.")
    return {**costs}, Code(f"cw.BayesRisk(cost_fn={costs['cost_fn']}, cost_fp={costs['cost_fp']})")


def _percent(share: float) -> str:
    """As it would be typed. Without its sign, one under 1% could be taken for a fraction."""
    return text.stated(share) if share < 0.01 else text.stated(share).removesuffix("%")


def offered(offer: Fields, choices: Choices) -> tuple[str, Choices]:
    changes, clauses = {}, []
    for goal in offer["goals"]:
        (control,) = (name for name, one in _LIMITS.items() if one.goal == goal["name"])
        changes[control] = _percent(goal["limit"])
        clauses.append(_LIMITS[control].words.format(text.stated(goal["limit"])))
    confidence = offer["goals"][0]["confidence"]
    if confidence is None:
        changes["promise"], how = "none", "in this sample alone, with no promise for new cases"
    elif confidence == "average":
        changes["promise"], how = "average", "on average over studies, with no promise for this one"
    else:
        changes |= {"promise": "", "confidence": _percent(confidence)}
        how = f"with {text.stated(confidence)} confidence"
    if offer["skip_small"]:
        changes["skip"] = "on"
        how += ", leaving out the smallest groups so that the others need fewer cases"
    return f"{' and '.join(clauses).capitalize()}, {how}", choices.changed(**changes)

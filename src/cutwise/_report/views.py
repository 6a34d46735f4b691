"""What the sliders explore: for one score on one set of cases, exact counts and chart data."""

import math
from dataclasses import asdict

import numpy as np

from cutwise._base import text
from cutwise._base.arrays import EXACT_INTEGERS, Floats
from cutwise._base.fields import Fields
from cutwise._charts.charts import Chart
from cutwise._charts.sweep import Sweep
from cutwise._count.cuts import can_call_nothing, every_cut, sides_at_each
from cutwise._count.scale import NOTHING
from cutwise._decide.choose.threshold_rounding import threshold_at
from cutwise._decide.goals.goal import terms_of
from cutwise._decide.rules import wording
from cutwise._decide.rules.threshold import Rule
from cutwise._report.figures import charts_of
from cutwise._report.findings import Findings, Subject

_DRAWN_DIGITS, _MOST_TO_TYPE = 5, 10_000


def _drawn(values: object) -> object:
    """Coordinates for drawing only, with the digits that a picture of their spread can show."""
    if not isinstance(values, np.ndarray):
        return values
    finite = values[np.isfinite(values)]
    # Halved, since the distance between two finite doubles can overflow.
    half_spread = float(np.ptp(finite / 2)) if len(finite) else 0.0
    digits = _DRAWN_DIGITS
    if half_spread:
        # Values far from 0 share their leading digits, which tell none of them apart.
        shared_digits = math.ceil(math.log10(abs(finite).max() / half_spread))
        digits += max(0, shared_digits)
    return [
        float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values.tolist()
    ]


def chart_json(chart: Chart) -> Fields:
    """A chart as the page's script reads it. Ticks are pairs, since JSON keys must be text."""
    found = asdict(chart)
    found["series"] = [
        {key: _drawn(value) for key, value in vars(one).items()} for one in chart.series
    ]
    for axis in ("x", "y"):
        found[axis]["ticks"] = list(found[axis]["ticks"].items())
    return found


def _exact(masses: Floats) -> list[float]:
    """Unrounded, with whole numbers as integers, which are shorter in JSON."""
    return [int(mass) if mass.is_integer() else mass for mass in masses.tolist()]


def _guarantee(rule: Rule, cuts: list[int], slider: int, own_prevalence: float) -> Fields:
    assert rule._pick is not None
    goal, limit = rule.goal, rule._goal_words()
    return {
        "limit": f"{limit}, on average over studies" if terms_of(goal).is_on_average else limit,
        "kept": [int(rule._pick.allows(cut)) for cut in cuts],
        "slider": slider,
        # The only one at which it is promised, if that matters.
        "prevalence": (terms_of(goal).prevalence or own_prevalence)
        if terms_of(goal).depends_on_prevalence
        else None,
    }


def _opening(subject: Subject) -> tuple[list[float], str, str]:
    """Where the sliders open, the strictest first: with a label for that, and a sentence."""
    given, rules = subject.figures.threshold, [rule.threshold for rule in subject.rules]
    if len(rules) == 2:
        return rules[::-1], "Rule", "The sliders open at the rule's two thresholds."
    if given is not None:
        return [given], "Given", "The slider opens at the threshold that was given."
    if rules:
        return rules, "Rule", "The slider opens at the rule's threshold."
    said = (
        "The slider opens where sensitivity plus specificity is greatest in this sample (Youden's "
        "index). That is a place to start, and promises nothing."
    )
    return [], "Youden", said


def _round_thresholds(sweep: Sweep, most: int) -> list[float]:
    """Those of few digits, over the bulk of the scores."""
    low, high = sweep.bins.axis.low, sweep.bins.axis.high
    if sweep.bins.axis.log:
        powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)))
        return [float(f"{k}e{power}") for power in powers for k in range(10, 100)][-most:]
    power = math.ceil(math.log10((high / most - low / most) or 1))
    return [
        float(f"{k}e{power}")
        for k in range(math.floor(low / 10**power), math.ceil(high / 10**power) + 1)
    ]


def _for_typing(sweep: Sweep, rules: list[Rule], coarseness: float) -> Fields:
    """Exact counts at every score or, if those are too many, at round thresholds.

    Each list but "at" starts with calling nothing.
    """
    sample, most = sweep.sample, int(_MOST_TO_TYPE / coarseness)
    is_rounded = not sample.scale.is_float and abs(sweep.scores).max() >= EXACT_INTEGERS
    is_whole = not is_rounded and sample.count_distinct_scores() <= most
    if is_whole:
        keys, tp, fp = every_cut(sample)
        at, edges = sample.scale.scores(keys).astype(np.float64).tolist(), keys.tolist()
    else:
        at = _round_thresholds(sweep, most // 4)
        edges = list(map(sample.scale.edge, at))
        tp, fp = sides_at_each(sample, edges)[0][:2]
    return {
        "isWhole": is_whole,
        "at": [one if math.isfinite(one) else repr(one) for one in at],
        "tp": _exact(np.append(0.0, tp)),
        "fp": _exact(np.append(0.0, fp)),
        "kept": [
            [int(rule._pick.allows(edge)) for edge in (NOTHING, *edges)]
            for rule in rules
            if rule._pick
        ],
    }


def view_json(findings: Findings, subject: Subject, sweep: Sweep, coarseness: float) -> Fields:
    """Entry i of each list is the sweep's point i. Thresholds are text, so none is rounded."""
    sample, lower = sweep.sample, sweep.counts.lower_is_positive
    prevalence, confidence = findings.evaluation.prevalence, findings.evaluation.confidence
    short = text.shortened(subject.score, 30)
    cuts = [NOTHING, *sweep.keys.tolist()]
    thresholds = [threshold_at(sample, cut, "middle") for cut in cuts]
    for given in subject.thresholds:
        thresholds[sweep.index(given)] = given
    opening, label, sentence = _opening(subject)
    youden_index = sweep.tpr[1:] - sweep.fpr[1:]  # Point 0 calls nothing, and is passed over.
    opening = opening or [thresholds[int(np.argmax(youden_index)) + 1]]
    score = sample.origin.score or "score"

    def condition(threshold: float, slider: int) -> str:
        """The second slider says what is called negative."""
        words = wording.condition(sample.origin, threshold, lower, negated=bool(slider))
        return words.removeprefix(f"{score} ")

    sliders = [
        {
            "start": {
                "cut": sweep.index(start),
                "threshold": repr(start),
                "words": condition(start, i),
            },
            "conditions": [condition(value, i) for value in thresholds],
            "sign": wording.comparison(" ", lower, negated=bool(i)).strip(),
        }
        for i, start in enumerate(opening)
    ]
    # A zone's rule for ruling out comes first, and has the second slider.
    promised = [(len(subject.rules) - 1 - i, rule) for i, rule in enumerate(subject.rules)]
    drawn = charts_of(
        sweep, prevalence, confidence, is_probability=subject.score in findings.probabilities
    )
    return {
        "name": findings.label(subject),
        "short": findings.label(subject._replace(score=short)),
        # A narrow list shows only how each entry starts.
        "option": findings.label(subject)
        if subject.group is None or len(subject.score) < 16
        else f"{subject.group} ({short})",
        "isOfAnswers": sample.origin.is_of_answers,
        "score": score,
        "sample": sample.describe(),
        "lowerIsPositive": lower,
        "hasLevels": bool(sample.origin.coding.levels),
        "first": 0 if can_call_nothing(sample) else 1,
        "sliders": sliders,
        "opening": {"label": label, "sentence": sentence},
        "prevalence": prevalence or sample.prevalence,
        "thresholds": list(map(repr, thresholds)),
        "exact": _for_typing(
            sweep, [rule for rule in subject.rules if rule.guarantee != "none"], coarseness
        ),
        "positions": _drawn(np.array([sweep.position(value) for value in thresholds])),
        "tp": _exact(sweep.tp),
        "fp": _exact(sweep.fp),
        "guarantees": [
            _guarantee(rule, cuts, slider, sample.prevalence)
            for slider, rule in promised
            if rule.guarantee != "none" and rule._pick is not None
        ],
        "charts": {key: chart_json(chart) for key, chart in drawn.items()},
    }

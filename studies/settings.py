"""The populations and designs of the audit."""

from dataclasses import replace

import numpy as np
from designs import Clustered, Setting, Surveyed, Thinned, Tilted, TwoPhase, strata
from populations import Law, Population, law, normal
from scipy import special, stats

N = stats.norm
STANDARD = normal(0)

EASY = Population("normal", normal(1.53), STANDARD)
APART = Population("normal, AUC 0.92", normal(2), STANDARD)
SUBTYPE = Population("missed subtype", Law((0.97, N(6)), (0.03, N(-2))), STANDARD)
WIDE = Population("wide positives", normal(6, 3), STANDARD)
NARROW = Population("narrow positives", normal(1.72, 0.3), STANDARD)
MISLABELLED = Population("mislabelled negatives", normal(4), Law((0.98, N(0)), (0.02, N(8))))
SKEWED = Population("log-normal", law(stats.lognorm(1.2, scale=5)), law(stats.lognorm(0.6)))
HEAVY = Population("Cauchy", law(stats.cauchy(5)), law(stats.cauchy()))
TIED = Population("about five levels", normal(2), STANDARD, step=1.5)

UNEQUAL = (1, 1, 2, 2, 3, 5, 8, 18)

TUNING = [
    Setting(EASY, 100, 100),
    Setting(SUBTYPE, 50, 1000),
    Setting(WIDE, 100, 1000),
    Setting(NARROW, 1000, 50),
    Setting(MISLABELLED, 500, 100),
    Setting(SUBTYPE, 250, 250),
    Setting(SKEWED, 40, 80),
    Setting(HEAVY, 100, 300),
    Setting(TIED, 60, 120),
    Setting(APART, 10, 1000),
    Setting(APART, 300, 2700, strata("scores up to 0.6 kept 1 in 50", [0.6], [50, 1]), 0.05),
    Setting(
        APART,
        10_000,
        90_000,
        strata("scores up to 0.6 kept 1 in 50", [0.6], [50, 1]),
        0.05,
        ("error_rates",),
    ),
    Setting(APART, 120, 280, strata("scores over 1.88 kept 1 in 20", [1.88], [1, 20]), 0.02),
    Setting(APART, 120, 280, strata("scores over 1.41 kept 1 in 20", [1.41], [1, 20]), 0.05),
    Setting(APART, 500, 4500, strata("scores under 1 kept 1 in 20", [1], [20, 1]), 0.05),
    Setting(
        APART, 1000, 9000, strata("a related score up to 0.6 kept 1 in 30", [0.6], [30, 1], 0.7)
    ),
    Setting(
        EASY,
        3000,
        3000,
        Surveyed("1 weight in 100 is 100", stats.rv_discrete(values=([1, 100], [0.99, 0.01]))),
    ),
    Setting(WIDE, 200, 1800, strata("scores up to 4 kept 1 in 50", [4], [50, 1]), 0.05),
    Setting(APART, 1000, 1000, Tilted("weights exp(1.5·score)", 1.5)),
    Setting(EASY, 300, 300, Tilted("weights exp(−score)", -1)),
    Setting(EASY, 500, 1500, Surveyed("log-normal weights", stats.lognorm(0.8))),
    Setting(APART, 500, 1000, Clustered("clusters of 5", (5,))),
    Setting(EASY, 40, 60, Clustered("10 mixed clusters", (10,), 0.5, mixed=True)),
    Setting(SUBTYPE, 250, 500, Clustered("clusters of 1 to 18", UNEQUAL)),
    Setting(EASY, 60, 90, Clustered("30 clusters of 1 to 18", UNEQUAL)),
]
"""The methods' constants were chosen on these."""

SPIKED = Population(
    "a tenth missed", Law((0.9, stats.gamma(4, 2)), (0.1, N(-1))), law(stats.expon())
)
BOUNDED = Population("probabilities", law(stats.beta(2, 0.6)), law(stats.beta(0.4, 4)))
FAT = Population("t with 2 df", law(stats.t(2, 3)), law(stats.t(2)))
GRADED = Population("about three levels", law(stats.logistic(3)), law(stats.logistic()), step=4)
FLOORED = Population(
    "mostly zero", law(stats.gamma(1.5, scale=4)), law(stats.expon(0, 0.4)), step=1
)
CONTAMINATED = Population(
    "both contaminated", Law((0.96, N(4)), (0.04, N(-1, 2))), Law((0.99, N(0)), (0.01, N(6)))
)
WEAK = Population("weak, skewed", law(stats.gumbel_r(0.5)), law(stats.gumbel_r()))

HELD_OUT = [
    Setting(SPIKED, 49, 76, limit=0.15),
    Setting(BOUNDED, 20, 40, limit=0.2),
    Setting(CONTAMINATED, 80, 3000),
    Setting(FAT, 2000, 25, limit=0.15),
    Setting(GRADED, 150, 150),
    Setting(FLOORED, 70, 700),
    Setting(WEAK, 400, 900),
    Setting(FAT, 600, 5400, strata("kept 1 in 40, 8 and 1", [0, 2], [40, 8, 1])),
    Setting(
        BOUNDED, 900, 2100, Thinned("kept with chance 0.1 + 0.9·score", lambda x, y: 0.1 + 0.9 * x)
    ),
    Setting(
        CONTAMINATED,
        400,
        8000,
        Thinned(
            "negatives kept 1 in 10, scores under 2 a further 1 in 3",
            lambda x, y: np.where(y, 1, 0.1) / np.where(x < 2, 3, 1),
        ),
    ),
    Setting(WEAK, 500, 500, Surveyed("Pareto weights", stats.pareto(2.5))),
    Setting(FAT, 300, 2000, Thinned("negatives kept 1 in 8", lambda x, y: np.where(y, 1, 0.125))),
    Setting(SPIKED, 300, 500, Clustered("mixed clusters of 2 to 12", (2, 2, 3, 4, 12), 0.4, True)),
    Setting(FAT, 60, 120, Clustered("15 clusters of 3 to 30", (3, 5, 10, 30), 0.9), limit=0.3),
]
"""These were written down once the methods were fixed."""

SCREENED = Population("a screen misses 15%", Law((0.85, N(2.5)), (0.15, N(1))), STANDARD)


def _caught(x):
    """The screen catches just the positives of the first kind, so this is their share at x."""
    return special.expit(special.logit(0.85) + 1.5 * (x - 1.75))


TWO_PHASE = [
    Setting(SCREENED, 200, 10_000, TwoPhase("its negatives verified 1 in 30", _caught, 0.01)),
    Setting(SCREENED, 200, 10_000, TwoPhase("a registry, the rest 1 in 30", _caught, 0.0)),
    Setting(SCREENED, 600, 6000, TwoPhase("its negatives verified 1 in 3", _caught, 0.05, 3)),
]
DECLARED = [
    replace(one, design=replace(one.design, name=f"{one.design.name}, declared", declared=True))
    for one in HELD_OUT
    if one.design.name.startswith("negatives kept")
]
"""The same samples by class, with that said."""

JUST_OVER = Population("a tie just over the target", normal(1.53), STANDARD, step=2.54)
JUST_UNDER = Population("a tie just under the target", normal(1.53), STANDARD, step=2.58)
"""One level's FPR is 10.2% or 9.9%, so a sample cannot tell whether it meets a target of 10%."""
FINE_UNDER = Population(
    "many levels, one just under the target", normal(1.53), STANDARD, step=0.285
)

SMALL = [
    Setting(EASY, 20, 76),
    Setting(EASY, 200, 200),
    Setting(TIED, 20, 76),
    Setting(GRADED, 150, 150),
    Setting(JUST_OVER, 20, 76),
    Setting(JUST_OVER, 500, 2000),
    Setting(JUST_UNDER, 200, 200),
    Setting(BOUNDED, 20, 40),
    Setting(SPIKED, 49, 76),
    Setting(SUBTYPE, 50, 300),
    Setting(NARROW, 200, 50),
    Setting(HEAVY, 100, 300),
    Setting(WEAK, 40, 70),
    Setting(EASY, 100, 300, Surveyed("log-normal weights", stats.lognorm(0.8))),
    Setting(APART, 150, 1350, strata("scores under 1 kept 1 in 5", [1], [5, 1])),
    Setting(EASY, 60, 90, Clustered("30 clusters of 1 to 18", UNEQUAL)),
    Setting(SPIKED, 150, 250, Clustered("mixed clusters of 2 to 12", (2, 2, 3, 4, 12), 0.4, True)),
    Setting(FAT, 35, 120),
    Setting(FLOORED, 70, 200),
    Setting(SKEWED, 60, 60),
    Setting(WIDE, 45, 150),
    Setting(JUST_UNDER, 50, 1000),
    Setting(FINE_UNDER, 1000, 200),
    Setting(EASY, 300, 300, Tilted("weights exp(−score)", -1)),
]
"""For the figures of a clinical paper, many of which need resamples."""

PRODUCTION = [
    *HELD_OUT,
    *TWO_PHASE[:2],
    *DECLARED,
    Setting(APART, 120, 280, strata("scores over 1.41 kept 1 in 20", [1.41], [1, 20])),
    Setting(APART, 500, 4500, strata("scores under 1 kept 1 in 20", [1], [20, 1])),
    Setting(EASY, 300, 300, Tilted("weights exp(−score)", -1)),
]
"""For alert budgets, fixed thresholds and the release gate."""

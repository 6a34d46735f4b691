"""A paper's methods, with references. Each sentence is there only if the analysis did that."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cutwise import __version__
from cutwise._analyse.rates.rate_at import DRAWS
from cutwise._base import text
from cutwise._base.estimate import brief
from cutwise._count.unlabelled import gaps_in
from cutwise._decide.choose.validation import DEFAULT_RESAMPLES
from cutwise._decide.goals.best import EqualError
from cutwise._decide.goals.goal import limit_of, terms_of
from cutwise._decide.rules.combined import CombinedRule
from cutwise._decide.rules.threshold import Rule
from cutwise._design.declared import design_of
from cutwise._design.prover import Proof
from cutwise._evaluation.score import sample_of
from cutwise._read.labels import any_of
from cutwise._report.findings import ClassFindings, Findings
from cutwise._report.own_methods import own_methods
from cutwise._report.references import REFERENCES

_PROOFS: dict[Proof, tuple[str, str]] = {
    "order-statistic": ("by the order-statistic rule", "tong"),
    "fixed-sequence": ("by exact tests that allow for the search", "angelopoulos2021"),
    "exact-test": ("by one exact test", "clopper"),
    "two-rates": ("by exact limits on both classes' rates", "clopper"),
    "weighted-beta": ("by beta bounds with the variance of the weights", "korn"),
    "betting": ("by a betting bound", "waudby"),
    "known-chances": ("by a betting bound on the inverse-probability weights", "waudby"),
    "equivalent-blocks": ("by statistically equivalent blocks", "tukey"),
    "conformal": ("on average over studies, by the conformal rule", "angelopoulos2024"),
}
"""Each in words, with its reference."""


_COMBINED = {
    "best": "That was done for each score, and the one that did best was taken.",
    "any": "The rule has a cut-off for each score or side, and calls a case positive if it passes "
    "any.",
    "all": "The rule has a cut-off for each score, and calls a case positive if it passes all.",
    "logistic": "Its score is a weighted sum of the markers, from a logistic regression.",
}
_PAID_FOR = {
    "best": "Bonferroni's correction allowed for that choice.",
    "logistic": "That was fitted on a random part of the cases, and the cut-off was chosen on the "
    "others.",
}


class Methods(NamedTuple):
    paragraphs: list[str]
    own: list[str]
    """The methods that are cutwise's own. A document has them in its supplement."""
    references: list[str]
    """In the order of their numbers."""


class _Writer:
    def __init__(self, findings: Findings, where_own: str) -> None:
        self.where_own = where_own
        self.findings, self.found = findings, findings.evaluation
        self.design = design_of(findings.first)
        self.is_clustered = self.design.unit == "cluster"
        self.is_exact = self.design.is_exact(across_classes=True)
        self.cited: list[str] = []

    def cite(self, key: str) -> str:
        if key not in self.cited:
            self.cited.append(key)
        return f"[{self.cited.index(key) + 1}]"

    def cases(self) -> Iterator[str]:
        origin = self.findings.first.origin
        scores = dict(self.found.scores)
        if isinstance(self.findings, ClassFindings):
            side = "lower" if self.findings.first.scale.lower_is_positive else "higher"
            yield (
                f"Each class was judged against the rest by its own score, with {side} values "
                f"taken as positive ({self.findings.sizes})."
            )
            scores.clear()
        elif origin.top is not None:
            yield (
                "The score was that of each case's top class, and a case was positive if that "
                "class was the right one. A tie went to the class that sorts first."
            )
        elif origin.predicted is not None:
            yield f"A case was positive if its {origin.predicted} was its {origin.label}."
        elif origin.horizon:
            yield from self._follow_up()
        else:
            yield f"A case was positive if {origin.label} was {any_of(origin.positive)}."
        if origin.classes is not None and origin.classes.softmax:
            yield "The scores were the softmax of the classes' logits."
        if origin.negative and not origin.horizon:
            yield f"It was negative if that was {' or '.join(origin.negative)}, and else left out."
        for name, score in scores.items():
            sample = sample_of(score)
            positives = text.plural(sample.pos.n, "positive")
            sizes = f"{positives} and {text.plural(sample.neg.n, 'negative')}"
            if sample.n_clusters:
                sizes += f" in {text.plural(sample.n_clusters, 'cluster')}"
            if sample.labelling is not None:
                sizes += f", beside {text.plural(sample.n_not_labelled, 'case')} without a label"
            if sample.censored is not None:
                sizes += f", beside {sample.censored.n:,} censored before the horizon"
            if sample.n_dropped:
                rows = text.plural(sample.n_dropped, "row")
                sizes += f", after leaving out {rows} with a missing value"
            side = "lower" if sample.scale.lower_is_positive else "higher"
            yield f"The analysis of {name} used {sizes}, with {side} values taken as positive."
            coding = sample.origin.coding
            if coding.levels:
                yield f"Its categories, from the lowest, were {text.listing(coding.levels, 100)}."
            if "measuring_range" in coding.to_dict():
                yield "Its results beyond a detection limit were ranked at that end, as ties."
        if "frequency" in origin.roles:
            yield f"Each row stood for the number of cases in {origin.roles['frequency']}."
        if "weight" in origin.roles:
            yield f"Cases were weighted by the sampling weights in {origin.roles['weight']}."
        if origin.labelled_by == "chance":
            yield (
                "Each case had been labelled independently, with the known chance in "
                f"{origin.roles['chance']}, and a labelled case was weighted by one over that "
                f"{self.cite('horvitz')}."
            )
        if origin.labelled_by == "strata":
            yield (
                f"Within each value of {origin.roles['strata']}, a random sample of the cases had "
                "been labelled. To correct for verification bias, a labelled case was weighted by "
                f"its stratum's number of cases over its number of labels {self.cite('begg')}."
            )
        if origin.labelled_by and scores and (share := next(iter(scores.values())).prevalence):
            yield f"So weighted, the positives were {brief(share, percent=True)} of all the cases."
        if origin.sampled_by_class:
            yield "Those came from sampling by the true class."
        if origin.labelled_only:
            yield "The cases with a usable label were taken as the whole population of interest."
        elif gaps_in(self.findings.first, others_known=not self.findings.rules) is not None:
            yield "Labels that were missing were taken to be missing at random."
        if self.is_clustered:
            yield f"Rows that shared a value of {origin.roles['cluster']} formed a cluster."
        if self.found.prevalence:
            yield (
                "Figures that depend on the prevalence were given at "
                f"{text.stated(self.found.prevalence)}, by reweighting the two classes. That "
                "assumes that each class's scores are distributed there as in this sample."
            )

    def _follow_up(self) -> Iterator[str]:
        origin = self.findings.first.origin
        yield (
            f"The event was {origin.label} = {any_of(origin.positive)}. A case was positive if it "
            f"had the event {origin.by_horizon}, the horizon, and negative if it was event-free "
            "then"
            + f" or had a competing event ({any_of(origin.competing)}) first"
            * bool(origin.competing)
            + f" {self.cite('blanche')}."
        )
        if any(own._first.censored for own in (self.found, *self.found.horizons.values())):
            within = (
                f" within each value of {origin.roles['strata']}"
                if "strata" in origin.roles
                else ""
            )
            yield (
                "Such cases were weighted by one over their chance of staying uncensored, from the "
                f"reverse Kaplan-Meier estimate{within}. That assumes that censoring says nothing "
                "about the outcome."
            )
        if self.findings.over_time and self.findings.over_time.sides:
            yield f"Cumulative incidences are Aalen-Johansen estimates {self.cite('aalen')}."

    def _how(self, rule: Rule) -> str:
        if rule.proof is None:
            return (
                f"{'' if rule.fixed else 'on this sample alone, '}with no guarantee for new cases"
            )
        method, source = _PROOFS[rule.proof]
        how = f"{method} {self.cite(source)}"
        if rule.unit == "cluster":
            how = f"with each cluster counting equally, {how}"
        if confidence := terms_of(rule.goal).confidence:
            return f"with one-sided {text.stated(confidence)} confidence, {how}"
        return f"{how}, so that this one cut-off may exceed the limit"

    def cutoffs(self) -> Iterator[str]:
        rules = self.findings.rules
        for goal in dict.fromkeys(rule.goal for rule in rules):
            own = [rule for rule in rules if rule.goal == goal]
            for how in dict.fromkeys(map(self._how, own)):
                done = "that had been set beforehand was taken" if own[0].fixed else "was chosen"
                yield f"A cut-off {done} for {terms_of(goal).words}, {how}."
            if not terms_of(goal).needs_labels:
                yield "That assumes that the sample has the real mix of cases."
        if isinstance(combined := self.findings.combined.rule, CombinedRule):
            yield _COMBINED[combined.method]
            if combined.guarantee != "none":
                yield _PAID_FOR.get(combined.method, "That one limit is for the whole rule.")
        elif self.findings.combined.refusal is not None:
            yield "The data could not support the goal, so there is no combined rule."
        subjects = [one for one in self.findings.subjects() if one.rules]
        if any(len(subject.rules) == 2 for subject in subjects):
            yield "Cases between the two cut-offs formed a grey zone."
        if any(subject.group is not None for subject in subjects):
            yield f"That was done separately for each value of {self.found.by}."
        picks = (rule._pick for one in subjects for rule in one.rules)
        shares = {pick.multiplicity for pick in picks if pick is not None}
        if shared := [share for share in shares if share.n_limits > 1]:
            correction = "Šidák's" if shared[0].independent else "Bonferroni's"
            whose = "The classes'" if self.found._noun == "class" else "A score's"
            yield f"{whose} limits were made to hold at once by {correction} correction."
        if approximate := [rule for rule in rules if rule.guarantee == "approximate"]:
            if self.findings.first.labelling or self.findings.first.censored:
                yield f"With {self.design.inexactness}, the guarantee is approximate."
            elif self.design.prover(limit_of(approximate[0].goal)).is_exact:
                yield "That took the labelled cases as typical, which missing labels put in doubt."
            else:
                yield "With the sampling weights, the guarantee is approximate."
        for name, outcome in self.findings.outcomes.items():
            if outcome.refusal is not None:
                yield f"The data could not support the goal for {name}, so it got no cut-off."
            elif outcome.rule is not None and (skipped := outcome.rule._skipped_groups()):
                yield (
                    f"The data could not support the goal for {name} where {self.found.by} was "
                    f"{text.listing(skipped, 100)}."
                )
        if any(outcome.validations for outcome in self.findings.outcomes.values()):
            yield (
                f"The rates were corrected for optimism by {DEFAULT_RESAMPLES:,} bootstrap "
                f"resamples, in each of which the choice was repeated {self.cite('efron')}."
            )
            goal = rules[0].goal
            if terms_of(goal).limit is None and not isinstance(goal, EqualError):
                yield (
                    "The cut-off's interval inverts the likelihood-ratio test for a risk that is "
                    f"monotone in the score {self.cite('banerjee')}."
                )
            else:
                yield "The cut-off's interval holds those at which the goal could be just met."
        if self._has_given_threshold:
            yield "Intervals at a given threshold assume that it was set before the data were seen."

    @property
    def _has_given_threshold(self) -> bool:
        return any(score.threshold is not None for score in self.found.scores.values())

    def _variance(self) -> str:
        if self.is_clustered:
            return f"Obuchowski's variance for clustered data {self.cite('obuchowski')}"
        weighted = ", with the sampling weights" if self.findings.first.weighted else ""
        if self.findings.first.origin.labelled_by == "strata":
            weighted = ", for two-phase sampling within the strata"
        if self.findings.first.censored is not None:
            weighted = ", extended to allow for the censoring weights and their estimation"
        return f"DeLong's variance {self.cite('delong')}{weighted}"

    def intervals(self, *, has_band: bool) -> Iterator[str]:
        marked = " unless marked otherwise" if self.found.confidence != 0.95 else ""
        yield f"Intervals are two-sided, at {text.stated(self.found.confidence)}{marked}."
        if not self.is_exact:
            what = "the censoring" if self.findings.first.censored else "the sampling design"
            yield f"They allow for {what}, and are approximate."
        used = {subject.figures.auc.method for subject in self.findings.subjects()}
        if "delong" in used:
            yield f"That of the area under the ROC curve (AUC) is Wald's, on {self._variance()}."
        if "bootstrap" in used:
            yield (
                "That of the area under the ROC curve (AUC) is from the percentiles of 2,000 "
                f"bootstrap resamples {self.cite('davison')}."
            )
        if "score" in used:
            opening = "That of the area under the ROC curve (AUC) is"
            if used & {"delong", "bootstrap"}:
                opening = "Where that would be a single point, it is"
            yield (
                f"{opening} cutwise's own score interval, on {self._variance()}, which "
                f"{self.where_own} sets out."
            )
        if isinstance(self.findings, ClassFindings):
            yield (
                "The limits of a mean over the classes were recovered from the classes' own "
                f"{self.cite('zou')}, with the covariances that their shared cases bring."
            )
        has_targets = any(score.at for score in self.found.scores.values())
        if self.findings.rules or self._has_given_threshold or has_targets:
            exact = f"Clopper-Pearson limits {self.cite('clopper')}"
            if not self.is_exact:
                exact += f" on their effective sample size {self.cite('korn')}"
            others = "ratios and predictive values" if self.found.prevalence else "ratios"
            yield (
                f"Proportions have {exact}, and the limits of {others} were recovered from those "
                f"{self.cite('zou')}."
            )
        if has_targets:
            yield (
                "A rate at a target was read at the best observed threshold that met it, without "
                "interpolation. Its interval allows for that threshold's own uncertainty, by "
                f"{DRAWS:,} draws from the imprecise Dirichlet process {self.cite('benavoli')}, "
                "with a prior of half a case in each class. Where the threshold could lie on "
                "either side of a large tie, the interval holds that of each side, a step that is "
                "cutwise's own."
            )
        if has_band:
            yield (
                "The ROC curve's band holds at all thresholds at once, by a mixture martingale "
                f"{self.cite('robbins')}."
            )

    def tests(self) -> Iterator[str]:
        found = self.found
        if self.design.is_exact(across_classes=False):
            yield "Each AUC was tested against 0.5 by the Mann-Whitney test, corrected for ties."
        else:
            yield (
                "Each AUC was tested against 0.5 by a design-based rank test "
                f"{self.cite('lumley')}."
            )
        if found.comparisons:
            jointly = ", in pairs and all at once" * (found.all_equal_p_value is not None)
            yield f"AUCs were compared by a paired test on {self._variance()}{jointly}."
            if not self.findings.is_delong:
                yield (
                    "The interval of each "
                    "difference allows for one unseen case on which they differ most, by "
                    "cutwise's own three-moment approximation to the imprecise Dirichlet process "
                    f"{self.cite('benavoli')}."
                )
        if (value := found.added_value) is not None:
            yield (
                f"What {text.listing(value.added, 10)} added to a logistic regression on "
                f"{text.listing(value.base, 10)} was tested by the {value.test} test"
                + ("" if value.test == "likelihood-ratio" else f" {self.cite('boos')}")
                + ". Its AUCs and "
                f"net benefits {self.cite('vickers')} are from repeated 10-fold cross-validation."
            )
        targets = {target for *_, target in found.rate_comparisons}
        if targets - {None}:
            yield (
                f"Rates at a target were compared by a paired bootstrap {self.cite('davison')}, "
                f"widened as {self.where_own} sets out."
            )
        if None in targets:
            mcnemar = (
                "the exact McNemar test" if self.is_exact else "McNemar's test on effective counts"
            )
            yield (
                f"At the given thresholds, sensitivities and specificities were compared by "
                f"{mcnemar}, with a matching interval {self.cite('fay')}, and predictive values by "
                f"a generalised score test {self.cite('leisenring')}."
            )
        if len(found.comparisons) > 1 or len(found.rate_comparisons) > 1:
            families = ", for AUCs and for rates apart" if found.rate_comparisons else ""
            holm = f"Holm's method {self.cite('holm')}"
            yield f"P values are two-sided, and also given by {holm}{families}."
        if any(score.group_p_values for score in found.scores.values()):
            yield (
                f"Differences by {found.by} were tested by Cochran's Q {self.cite('cochran')}, "
                "with each group's variance recovered from its interval, and no adjustment."
            )
        if any(score.within_groups is not None for score in found.scores.values()):
            yield (
                "The AUC within groups is the mean of theirs, weighted by their positives "
                f"{self.cite('janes')}."
            )
        if any(score._random_effects for score in found.scores.values()):
            yield (
                "They were also pooled by a random-effects model, with Paule and Mandel's variance "
                f"between groups {self.cite('paule')} and the modified Knapp-Hartung interval "
                f"{self.cite('knapp')}."
            )

    def probabilities(self, *, on_the_page: bool) -> Iterator[str]:
        if not self.findings.probabilities:
            return
        if on_the_page:
            yield (
                "Probabilities were also drawn with a calibration curve by isotonic regression, "
                f"and a decision curve {self.cite('vickers')}."
            )
            return
        yield (
            "Calibration was judged by the ratio of observed to expected outcomes, the Brier "
            f"score, and the calibration intercept and slope {self.cite('cox')}. The calibration "
            "curve was smoothed by lowess with a span of 2/3 and no iteration "
            f"{self.cite('cleveland')}, and summed up by the integrated calibration index and E90 "
            f"{self.cite('austin')}. Clinical usefulness was judged by net benefit "
            f"{self.cite('vickers')}."
        )


def of(findings: Findings, form: Literal["page", "document", "workbook"]) -> Methods:
    writer = _Writer(findings, "the supplement" if form == "document" else "the last paragraph")
    has_band = form == "page" or (form == "document" and findings.has_roc_band)
    paragraphs = [
        [*writer.cases(), *writer.cutoffs()],
        [
            *writer.intervals(has_band=has_band),
            *writer.tests(),
            *writer.probabilities(on_the_page=form == "page"),
            f"The analysis used cutwise {__version__}.",
        ],
    ]
    own = list(own_methods(findings, writer.cite, has_calibration=form != "page"))
    if form != "document":
        paragraphs.append(own)
    return Methods(list(map(" ".join, paragraphs)), own, [REFERENCES[key] for key in writer.cited])

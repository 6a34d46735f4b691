"""From a classifier's scores to a threshold whose error limit holds on new cases.

>>> import cutwise as cw
>>> counts = cw.tabulate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
>>> cw.auc(counts).value
0.75
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without NumPy and SciPy.
_MODULES = {
    "_base.errors": ["CutwiseError", "CutwiseWarning", "InputError", "UnattainableError"],
    "_base.results": ["Estimate"],
    "_count.counts": ["ScoreCounts", "tabulate"],
    "_count.files": ["tabulate_file"],
    "_analyse.band": ["roc_band"],
    "_analyse.comparing": ["compare", "compare_unpaired"],
    "_analyse.difference": ["Comparison"],
    "_analyse.confusion": ["Confusion", "confusion"],
    "_analyse.curves": ["precision_recall", "roc"],
    "_analyse.estimates": ["auc", "average_precision", "partial_auc"],
    "_analyse.resampling": ["bootstrap"],
    "_analyse.adjusting": ["adjust_probabilities"],
    "_analyse.calibration": ["calibration", "net_benefit"],
    "_analyse.calibrators": ["fit_calibrator", "load_calibrator"],
    "_analyse.mixture": ["estimate_prevalence"],
    "_analyse.shift": ["diagnose_shift"],
    "_decide.best_goals": ["BayesRisk", "EqualError", "FMeasure", "Youden"],
    "_decide.checking": ["Verdict", "check"],
    "_decide.choosing": ["choose_threshold", "choose_thresholds", "choose_zone"],
    "_decide.loading": ["load_rule"],
    "_decide.planning": ["sample_size"],
    "_decide.predictive_goals": ["MinNPV", "MinPrecision"],
    "_decide.rate_goals": ["MaxFNR", "MaxFPR"],
    "_decide.rules": ["GroupRules", "Rule", "Zone"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
_SUBMODULES = ("metrics", "plot", "sklearn", "spark", "theory")

__all__ = [
    "BayesRisk",
    "Comparison",
    "Confusion",
    "CutwiseError",
    "CutwiseWarning",
    "EqualError",
    "Estimate",
    "FMeasure",
    "GroupRules",
    "InputError",
    "MaxFNR",
    "MaxFPR",
    "MinNPV",
    "MinPrecision",
    "Rule",
    "ScoreCounts",
    "UnattainableError",
    "Verdict",
    "Youden",
    "Zone",
    "adjust_probabilities",
    "auc",
    "average_precision",
    "bootstrap",
    "calibration",
    "check",
    "choose_threshold",
    "choose_thresholds",
    "choose_zone",
    "compare",
    "compare_unpaired",
    "confusion",
    "diagnose_shift",
    "estimate_prevalence",
    "fit_calibrator",
    "load_calibrator",
    "load_rule",
    "net_benefit",
    "partial_auc",
    "precision_recall",
    "roc",
    "roc_band",
    "sample_size",
    "tabulate",
    "tabulate_file",
]

if TYPE_CHECKING:
    from cutwise._analyse.adjusting import adjust_probabilities
    from cutwise._analyse.band import roc_band
    from cutwise._analyse.calibration import calibration, net_benefit
    from cutwise._analyse.calibrators import fit_calibrator, load_calibrator
    from cutwise._analyse.comparing import compare, compare_unpaired
    from cutwise._analyse.confusion import Confusion, confusion
    from cutwise._analyse.curves import precision_recall, roc
    from cutwise._analyse.difference import Comparison
    from cutwise._analyse.estimates import auc, average_precision, partial_auc
    from cutwise._analyse.mixture import estimate_prevalence
    from cutwise._analyse.resampling import bootstrap
    from cutwise._analyse.shift import diagnose_shift
    from cutwise._base.errors import CutwiseError, CutwiseWarning, InputError, UnattainableError
    from cutwise._base.results import Estimate
    from cutwise._count.counts import ScoreCounts, tabulate
    from cutwise._count.files import tabulate_file
    from cutwise._decide.best_goals import BayesRisk, EqualError, FMeasure, Youden
    from cutwise._decide.checking import Verdict, check
    from cutwise._decide.choosing import choose_threshold, choose_thresholds, choose_zone
    from cutwise._decide.loading import load_rule
    from cutwise._decide.planning import sample_size
    from cutwise._decide.predictive_goals import MinNPV, MinPrecision
    from cutwise._decide.rate_goals import MaxFNR, MaxFPR
    from cutwise._decide.rules import GroupRules, Rule, Zone
else:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"cutwise.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'cutwise' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"cutwise.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

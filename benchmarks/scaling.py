"""Time against rows for the AUC, drawn into the docs."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from arrays import per_call, scores
from sklearn.metrics import roc_auc_score
from tables import DOCS

from cutwise import metrics

SIZES = [round(n) for n in np.geomspace(100, 10**8, 19)]


def _by_polars_ds(frame):
    return frame.select(polars_ds.query_roc_auc("y", "x")).item()


def _seconds(n):
    y, x = scores(n)
    rivals = {
        "cutwise": partial(metrics.roc_auc_score, y, x),
        "scors": partial(scors.roc_auc, y, x),
        "rapidstats": partial(rapidstats.metrics.roc_auc, y, x),
        "polars-ds": partial(_by_polars_ds, pl.DataFrame({"y": y.astype(np.uint32), "x": x})),
        "scikit-learn": partial(roc_auc_score, y, x),
    }
    is_long = n > 3 * 10**6
    costs = per_call(
        max(n, 10**4), *rivals.values(), rounds=1 if is_long else 3, warm_up=not is_long
    )
    return {name: cost.seconds for name, cost in zip(rivals, costs, strict=True)}


def scaling():
    found = list(map(_seconds, SIZES))
    figure, (whole, each) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for name in found[0]:
        seconds = np.array([own[name] for own in found])
        style = {"marker": ".", "linewidth": 2.5 if name == "cutwise" else 1, "label": name}
        whole.loglog(SIZES, seconds, **style)
        each.loglog(SIZES, 1e9 * seconds / SIZES, **style)
    whole.set(xlabel="Rows", ylabel="Seconds for one AUC")
    each.set(xlabel="Rows", ylabel="Nanoseconds a row")
    whole.legend(frameon=False)
    figure.savefig(DOCS / "images" / "scaling.png", dpi=100)
    return []


CASES = [scaling]

"""Scores uniform on [0, m]: m changes both classes with the prevalence, so the ROC curve moves."""

import sys

from matplotlib import pyplot

import cutwise as cw

samples = {}
for m in (1, 0.5, 0.2):
    model, n_pos = cw.theory.uniform_scores(m), round(200_000 * m / 2)
    samples[f"m = {m}"] = cw.tabulate(*model.sample(n_pos, 200_000 - n_pos, rng=0))
    print(f"m = {m}: prevalence {m / 2:.2f}, AUC {model.auc():.3f}")

figure, (*panels, last) = pyplot.subplots(1, 3, figsize=(11.5, 3.8), layout="constrained")
for m, ax in zip((1, 0.5), panels, strict=True):
    cw.plot.densities(cw.theory.uniform_scores(m), ax=ax)
    ax.set(
        title=f"m = {m}: {m / 2:.0%} positive", xlabel="Score", xlim=(-0.04, 1.04), ylim=(0, 4.5)
    )
cw.plot.roc(samples, ax=last)
figure.savefig(sys.argv[1] if sys.argv[1:] else "uniform_scores.png", dpi=100)

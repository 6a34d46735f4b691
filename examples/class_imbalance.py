"""Three times as many negatives: the ROC curves coincide and the precision-recall curves do not."""

import sys

from matplotlib import pyplot
from scipy import stats

import cutwise as cw

model = cw.theory.Model(negative=stats.norm(-1, 1), positive=stats.norm(1, 1))
samples = {
    f"{n_neg:,} negatives": cw.tabulate(*model.sample(200_000, n_neg, rng=seed))
    for seed, n_neg in enumerate([200_000, 600_000])
}
for name, counts in samples.items():
    auc, precision = cw.auc(counts).value, cw.average_precision(counts).value
    print(f"{name}: AUC {auc:.3f}, average precision {precision:.3f}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4), layout="constrained")
cw.plot.roc(samples, ax=left)
cw.plot.precision_recall(samples, ax=right)
figure.savefig(sys.argv[1] if sys.argv[1:] else "class_imbalance.png", dpi=110)

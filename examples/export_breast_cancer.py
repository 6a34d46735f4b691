"""Writes breast_cancer.csv from the copy of the data that scikit-learn ships. See README.md."""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer

MEASUREMENTS = ["worst radius", "worst concave points", "mean texture", "mean smoothness"]

data = load_breast_cancer()
columns = [list(data.feature_names).index(name) for name in MEASUREMENTS]
with Path(__file__).with_name("breast_cancer.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["diagnosis", *(name.replace(" ", "_") for name in MEASUREMENTS)])
    for target, row in zip(data.target, data.data[:, columns].tolist(), strict=True):
        writer.writerow([data.target_names[target], *row])

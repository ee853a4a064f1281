"""Fit the R tests' models in a Python process of its own, and load the ones that R saved."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pysurvq as sq

folder = Path(sys.argv[1])
table = pd.read_csv(folder / "rows.csv")
y = sq.surv(table["time"], table["status"] == 2)
frame = table[["age", "sex", "ph.ecog"]].astype({"sex": pd.CategoricalDtype(["male", "female"])})
matrix = np.column_stack([table["age"], table["sex"] == "female", table["ph.ecog"]])

for name, kind in {"cnq": sq.CNQ, "nsotree": sq.NSOTree}.items():
    model = kind(random_state=1).fit(frame, y)
    model.save(folder / f"{name}-python.pysurvq")
    quantiles = {
        "fitted": model.predict_quantiles(frame),
        "loaded": sq.load(folder / f"{name}-r.pysurvq").predict_quantiles(matrix),
    }
    columns = {source: values.ravel(order="F") for source, values in quantiles.items()}
    pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)

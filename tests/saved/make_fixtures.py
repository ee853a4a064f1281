"""Saves a small fit of each model, with its predictions, in the current format version.

Run `python tests/saved/make_fixtures.py` when the version rises. Keep the folders of released
versions as they are: they stand for users' files.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.datasets import load_veterans_lung_cancer

import pysurvq as sq
from pysurvq.estimator.migrations import FORMAT_VERSION


def _simulated(n_rows, n_columns, log_hazard):
    # RandomState's streams never change, so every version of NumPy draws these same rows.
    rng = np.random.RandomState(0)
    X = rng.normal(size=(n_rows, n_columns))
    time = 300 * rng.exponential(size=n_rows) / np.exp(log_hazard(X.T))
    return X, sq.surv(np.minimum(time, 900), time < 900)


def _tied():
    X, y = load_veterans_lung_cancer()
    return X, sq.surv(90 * np.ceil(y["Survival_in_days"] / 90), y["Status"])


COHORTS = {
    "wide": lambda: _simulated(60, 120, lambda x: 1.5 * x[0]),
    "tied": _tied,
    "networks": lambda: _simulated(1500, 3, lambda x: 1.5 * np.sin(x[0] + x[1] + x[2])),
}
SMALL = {"n_members": 2, "width": 4, "max_steps": 60, "random_state": 0}
MODELS = {
    "cnq": sq.CNQ(**SMALL),
    **{
        f"cnq-{backbone}": sq.CNQ(backbone, loss="ipcw", **SMALL)
        for backbone in ("mlp", "kan", "transformer", "transkan")
    },
    "cnq-wide": sq.CNQ(**SMALL),
    "cnq-tied": sq.CNQ(**SMALL),
    "cnq-networks": sq.CNQ(n_members=4, width=16, learning_rate=0.02, random_state=0),
    "nsotree": sq.NSOTree(depth=3, penalty=0.25, random_state=0),
    "nsotree-strata": sq.NSOTree(depth=3, strata="Treatment", random_state=0),
    "nsotree-soft": sq.NSOTree(depth=3, routing="soft", leaves="constant", random_state=0),
    "nsotree-wide": sq.NSOTree(depth=3, random_state=0),
    "nsotree-tied": sq.NSOTree(depth=3, penalty=0.25, random_state=0),
}


def cohort(name):
    """The training data of a model, which the end of its name picks."""
    return COHORTS.get(name.rpartition("-")[2], load_veterans_lung_cancer)()


def predictions(model, name):
    X = cohort(name)[0][:137:20]
    return pd.DataFrame(
        {
            "median": model.predict_quantiles(X, 0.5)[:, 0],
            "survival": model.predict_survival(X, 100)[:, 0],
            "rmst": model.predict_rmst(X, 365),
            "score": model.predict(X),
        }
    )


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version-{FORMAT_VERSION}")
    folder.mkdir(exist_ok=True)
    for name, model in MODELS.items():
        model.fit(*cohort(name)).save(folder / f"{name}.pysurvq")
        predictions(model, name).to_csv(folder / f"{name}.csv", index=False)

"""Saves a small fit of each model, with its predictions, in the current format version.

Run `python tests/saved/make_fixtures.py` when the version rises. Keep the folders of released
versions as they are: they stand for users' files.
"""

from pathlib import Path

import pandas as pd
from sksurv.datasets import load_veterans_lung_cancer

import pysurvq as sq
from pysurvq.saving import FORMAT_VERSION

SMALL = {"n_members": 2, "width": 4, "max_steps": 60, "random_state": 0}
MODELS = {
    "cnq": sq.CNQ(**SMALL),
    **{
        f"cnq-{backbone}": sq.CNQ(backbone, loss="ipcw", **SMALL)
        for backbone in ("mlp", "kan", "transformer", "transkan")
    },
    "nsotree": sq.NSOTree(depth=3, penalty=0.25, random_state=0),
    "nsotree-strata": sq.NSOTree(depth=3, strata="Treatment", random_state=0),
    "nsotree-soft": sq.NSOTree(depth=3, routing="soft", leaves="constant", random_state=0),
}


def predictions(model):
    X = load_veterans_lung_cancer()[0][::20]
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
        model.fit(*load_veterans_lung_cancer()).save(folder / f"{name}.pysurvq")
        predictions(model).to_csv(folder / f"{name}.csv", index=False)

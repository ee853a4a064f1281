import numpy as np
import pandas as pd
import pytest
from rpy2 import robjects

import pysurvq as sq


@pytest.fixture(scope="session")
def patients():
    """Gives patients whose hazard is lowest at a middling pressure, and rises with age from 65."""

    def draw(n=1500, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "age": rng.integers(40, 90, n).astype(float),
                "blood pressure": rng.normal(120, 20, n),
                "marker": rng.lognormal(-8, 1, n),
                "size": pd.Categorical(rng.choice(["<=20", ">20"], n), ["<=20", ">20"]),
                "site": rng.integers(1, 4, n),
            }
        )
        log_hazard = (
            0.1 * np.maximum(X["age"] - 65, 0)
            + 0.05 * np.abs(X["blood pressure"] - 120)
            + 600 * np.minimum(X["marker"], 0.002)
            + 0.6 * (X["size"] == ">20")
        ).to_numpy()
        time = np.ceil(300 * rng.exponential(size=n) / np.exp(log_hazard))
        censoring = rng.integers(10, 120, n)
        return X, sq.surv(np.minimum(time, censoring), time <= censoring), log_hazard

    return draw


@pytest.fixture(scope="session")
def tree(patients):
    return sq.NSOTree(random_state=0).fit(*patients()[:2])


@pytest.fixture(scope="session")
def stratified(patients):
    return sq.NSOTree(strata="site", max_steps=60, random_state=0).fit(*patients()[:2])


@pytest.fixture(scope="session")
def in_survival():
    """Evaluates R code that gives numbers, from `time`, `event` and the named columns."""

    def evaluate(code, y, **columns):
        columns |= {"time": y["time"], "event": y["event"]}
        function = robjects.r(f"function({', '.join(columns)}) {{ library(survival); {code} }}")
        return np.array(function(*map(robjects.FloatVector, columns.values())))

    return evaluate

"""Every model of the package is found here, so a new one is held to the contract at once."""

import numpy as np
import pandas as pd
import pytest

import pysurvq as sq
from pysurvq.estimator.saving import SavableEstimator

MODELS = sorted({sq.CNQ, sq.NSOTree, *SavableEstimator.__subclasses__()}, key=str)


@pytest.fixture(scope="session", params=MODELS, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def quick(kind):
    """Makes a model whose fit is short, for tests of what does not depend on accuracy."""
    return lambda **settings: kind(**{"max_steps": 15, "random_state": 0, **settings})


@pytest.fixture(scope="session")
def simulate():
    """Gives patients whose hazard rises with age and with stage, followed for up to 1,500 days."""

    def draw(n=200, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "age": rng.integers(40, 90, n).astype(float),
                "marker": rng.lognormal(size=n).astype(np.float32).astype(float),
                "treated": rng.integers(0, 2, n).astype(float),
                "stage": rng.choice(["I", "II", "III"], n),
            }
        )
        log_hazard = 0.06 * (X["age"] - 65) + 0.8 * (X["stage"] == "III")
        time = np.ceil(700 * rng.exponential(size=n) / np.exp(log_hazard))
        censoring = np.minimum(rng.integers(100, 3000, n), 1500)
        return X, sq.surv(np.minimum(time, censoring), time <= censoring)

    return draw


@pytest.fixture
def data(simulate):
    return simulate()


@pytest.fixture(scope="session")
def fitted(quick, simulate):
    return quick().fit(*simulate())


@pytest.fixture(scope="session")
def answers():
    """Gives every kind of prediction of a model, side by side."""

    def predict(model, X):
        half = model.max_time_ / 2
        return np.column_stack(
            [
                model.predict_quantiles(X),
                model.predict_survival(X, [half / 4, half]),
                model.predict_rmst(X, half),
                model.predict(X),
            ]
        )

    return predict

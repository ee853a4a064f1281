"""The main job in a bare install, with no R on the PATH and no extras."""

import shutil
import sys
from pathlib import Path

import numpy as np

import pysurvq as sq
import rbridge

assert shutil.which("R") is None
assert all(Path(module.__file__).is_relative_to(sys.prefix) for module in (sq, rbridge))

cohort = sq.simulate.cohort("weibull", n=900, random_state=0)
train, test = cohort[:600], cohort[600:]
for model in (sq.NSOTree(random_state=0), sq.CNQ(random_state=0)):
    model.fit(train.X, train.y).save("model.pysurvq")
    quantiles = sq.load("model.pysurvq").predict_quantiles(test.X)
    np.testing.assert_array_equal(quantiles, model.predict_quantiles(test.X))
    summary = sq.validate_models({"model": model}, test.X, test.y, n_bootstrap=20).summary()
    assert list(summary["model"]) == ["model", "Kaplan-Meier"], summary

needs_extra = {
    "plot": lambda: sq.plot.survival_curves(model, test.X[:2]),
    "r": lambda: rbridge.CoxPH().fit(train.X, train.y),
}
for extra, call in needs_extra.items():
    message = "It ran without its extra."
    try:
        call()
    except ImportError as error:
        message = str(error)
    assert f'pip install ".[{extra}]"' in message, message

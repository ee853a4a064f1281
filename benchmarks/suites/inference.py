"""Contrasts, recalibration and the intervals of a validation, on known truth."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.scoring import METHODS, fit, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, targets
from pysurvq._utils.checks import DEFAULT_TAUS

_MODELS = ["cnq", "nsotree"]
_PATIENTS, _HORIZON = 600, 5.0
_METRICS = ["pinball", "concordance", "ibs", "auc", "ipa", "observed_expected", "slope", "ici"]


def _trial(cell: Cell, time_ratio: float) -> dict[str, float]:
    """Treatment multiplies each patient's time by `time_ratio`."""
    rng = np.random.default_rng(cell.replicate)
    drawn = sq.simulate.cohort("linear_hazard", _PATIENTS, censoring=0, random_state=rng)
    arm, end = rng.integers(0, 2, _PATIENTS), rng.uniform(2, 8, _PATIENTS)
    time = drawn.y["time"] * time_ratio**arm
    X, y = drawn.X.assign(arm=arm), sq.surv(np.minimum(time, end), time <= end)
    treated = time_ratio * drawn.truth.rmst(_HORIZON / time_ratio)
    true = (treated - drawn.truth.rmst(_HORIZON)).mean()
    model = fit(METHODS[cell.method]().set_params(unpenalized=["arm"]), cell, X, y)
    contrast = sq.group_contrast(model, X, "arm", adjusted=True, measure="rmst", horizon=_HORIZON)
    (row,) = contrast.table.itertuples()
    values = {"adjusted": row.lower <= true <= row.upper}
    if true:
        return {**values, "ratio": row.difference / true}
    bands = sq.group_contrast(fit(METHODS[cell.method](), cell, X, y), X, "arm").table.dropna()
    return {**values, "default": ((bands["lower"] <= 0) & (bands["upper"] >= 0)).mean()}


def _recalibration(cell: Cell) -> dict[str, float]:
    """A model is moved to a cohort whose times are all 0.6 times as long."""
    training, test = simulated(cell, 4000, "weibull", censoring=0.2)
    old, new = training[:2000], training[2000:]
    model = fit(METHODS[cell.method](), cell, old.X, old.y)
    model = sq.recalibrate(model, new.X, sq.surv(0.6 * new.y["time"], new.y["event"]))
    quantiles = np.minimum(model.predict_quantiles(test.X), model.max_time_)
    failed = 1 - test.truth.survival_at(quantiles / 0.6).mean(axis=0)
    return {"gap": np.abs(failed - DEFAULT_TAUS).max()}


def _validation(cell: Cell) -> dict[str, float]:
    """About 150 events. The true scores are those of a very large cohort."""
    model, true = _validated_model(cell.method)
    scores = _scores(model, n=300, seed=cell.replicate)
    return dict((scores["lower"] <= true) & (true <= scores["upper"]))


@cache
def _validated_model(method: str) -> tuple[Any, pd.Series]:
    training = sq.simulate.cohort("threshold", 300, random_state=10**6)
    model = METHODS[method]().set_params(random_state=0).fit(training.X, training.y)
    return model, _scores(model, n=100_000, seed=10**6 + 1)["estimate"]


def _scores(model: Any, n: int, seed: int) -> pd.DataFrame:
    drawn = sq.simulate.cohort("threshold", n, random_state=seed)
    scores = sq.validate_models({"model": model}, drawn.X, drawn.y, time=2, horizon=3).scores
    return scores[scores["model"] == "model"].set_index("metric").loc[_METRICS]


_TASKS = {
    "no-effect": lambda cell: _trial(cell, 1),
    "effect": lambda cell: _trial(cell, 1.6),
    "recalibration": _recalibration,
    "validation": _validation,
}


def measure(cell: Cell) -> dict[str, float]:
    return _TASKS[cell.cohort](cell)


def report(records: pd.DataFrame) -> Iterator[str]:
    listed = []
    for model in _MODELS:
        default, adjusted, covered, ratio, gap = (
            lookup(means(records, score), task, model)
            for task, score in (
                ("no-effect", "default"),
                ("no-effect", "adjusted"),
                ("effect", "adjusted"),
                ("effect", "ratio"),
                ("recalibration", "gap"),
            )
        )
        listed += [
            Target(f"{model}: no effect, the default band excludes 0", 1 - default, 0.07),
            Target(f"{model}: no effect, the adjusted band excludes 0", 1 - adjusted, 0.07),
            Target(f"{model}: an effect, the adjusted band covers it", covered, 0.92, True),
            Target(f"{model}: an effect, relative bias", abs(ratio - 1), 0.05),
            Target(f"{model}: recalibrated, the largest gap from a level", gap, 0.03),
        ]
    yield f"A trial has {_PATIENTS} patients, and its adjusted contrast is of restricted means."
    yield targets(listed)
    yield "Coverage of a validation's 95% intervals, with about 150 events:"
    yield markdown(pd.DataFrame({name: means(records, name).mean() for name in _METRICS}), digits=2)


INFERENCE = Suite(
    title="Contrasts, recalibration and validation",
    cohorts=list(_TASKS),
    quick_cohorts=["no-effect", "effect", "recalibration"],
    methods=_MODELS,
    replicates=200,
    measure=measure,
    report=report,
)

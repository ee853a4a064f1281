"""Seconds for every public function, through Python and through R."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot

import pysurvq as sq
import rbridge
from benchmarks.processes import run_in_r
from benchmarks.scoring import METHODS
from benchmarks.suite import Cell, Suite
from benchmarks.tables import markdown
from pysurvq.simulate import Simulation

Calls = dict[str, Callable[[], Any]]
_PREFIX = "seconds: "


def measure(cell: Cell) -> dict[str, float]:
    cohort = sq.simulate.cohort(n=int(cell.cohort), random_state=cell.replicate)
    if cell.method == "r":
        seconds = run_in_r(cell, "time_public_calls", cohort)
    else:
        _time_each(cohort[:200])  # loads each library's code
        seconds = _time_each(cohort)
    return {_PREFIX + name: value for name, value in seconds.items()}


def _time_each(cohort: Simulation) -> dict[str, float]:
    """A call that fails takes inf seconds. Each call may use what earlier ones `made`."""
    made: dict[str, Any] = {}
    seconds = {}
    times = np.quantile(cohort.y["time"], 0.8) * np.arange(1, 11) / 10
    for group in (_models, _real_data, _scores, _analyses, _plots):
        for name, call in group(made, cohort.X, cohort.y, times).items():
            start = perf_counter()
            try:
                made[name] = call()
                seconds[name] = perf_counter() - start
            except Exception as error:
                print(f"{name}: {error!r}", file=sys.stderr)
                seconds[name] = np.inf
    return seconds


def _models(made: dict[str, Any], X: Any, y: Any, times: Any) -> Calls:
    cnq, tree, cox = sq.CNQ(random_state=0), sq.NSOTree(random_state=0), rbridge.CoxPH()

    def predictions(name: str, model: Any) -> Calls:
        return {
            f"{name}: fit": lambda: model.fit(X, y),
            f"{name}: quantiles": lambda: model.predict_quantiles(X),
            f"{name}: survival": lambda: model.predict_survival(X, times),
            f"{name}: rmst": lambda: model.predict_rmst(X, times[-1]),
            f"{name}: incidence": lambda: model.predict_incidence(X, times),
            f"{name}: quantiles, given": lambda: model.predict_quantiles(X, given=times[0]),
            f"{name}: intervals": lambda: model.predict_quantiles(X[:10_000], confidence=0.95),
            f"{name}: risk score": lambda: model.predict(X),
            f"{name}: concordance": lambda: model.score(X, y),
            f"{name}: curves": lambda: model.predict_survival_function(X[:500], return_array=True),
            f"{name}: save and load": lambda: _saved_and_loaded(model).predict_quantiles(X[:1]),
        }

    return {
        "simulate.cohort": lambda: sq.simulate.cohort(n=len(y), random_state=0),
        "surv": lambda: sq.surv(y["time"], y["event"]),
        **predictions("CNQ", cnq),
        **predictions("NSOTree", tree),
        "CNQ: summary": lambda: str(cnq.summary()),
        "CNQ: fit, unpenalized": lambda: sq.CNQ(unpenalized=["x8"], random_state=0).fit(X, y),
        "CNQ: the regression alone": lambda: sq.CNQ("regression").fit(X, y),
        "NSOTree: six risk groups": lambda: METHODS["small-tree"]().fit(X, y),
        "NSOTree: leaves": lambda: tree.apply(X),
        "NSOTree: rules": lambda: tree.rules(),
        "NSOTree: rules on new data": lambda: tree.rules(X, y),
        "NSOTree: text": lambda: tree.to_text(),
        "as_distribution": lambda: sq.as_distribution(cnq, X),
        "recalibrate": lambda: sq.recalibrate(cnq, X, y),
        "predicted_risks": lambda: sq.predicted_risks(made["CNQ: incidence"], times),
        "CoxPH: fit": lambda: cox.fit(X, y),
        "CRQ: fit, at most 5,000 rows": lambda: rbridge.CRQ().fit(X[:5000], y[:5000]),
        "to_r and from_r": lambda: rbridge.from_r(rbridge.to_r(X)),
    }


def _real_data(made: dict[str, Any], X: Any, y: Any, times: Any) -> Calls:
    """The same rows with two causes, late entry or gaps, made as in r/breadth.R."""
    causes = sq.surv(y["time"], y["event"] * (1 + X["x8"]), censored=0)
    late = sq.surv(y["time"], y["event"], entry=np.minimum(y["time"] / 2, times[0]) * X["x8"])
    holed = X.assign(x0=X["x0"].mask(X["x1"] > 1))

    def fits(name: str, kind: Any) -> Calls:
        return {
            f"{name}: fit, two causes": lambda: kind(random_state=0).fit(X, causes),
            f"{name}: incidence of a cause": lambda: made[
                f"{name}: fit, two causes"
            ].predict_incidence(X, times, cause=1),
            f"{name}: fit, entry": lambda: kind(random_state=0).fit(X, late),
            f"{name}: fit, imputing": lambda: kind(missing="impute", random_state=0).fit(holed, y),
        }

    return {
        **fits("CNQ", sq.CNQ),
        **fits("NSOTree", sq.NSOTree),
        "simulate.repeated_measurements": lambda: sq.simulate.repeated_measurements(len(y) // 5, 0),
        "landmark, 3 times": lambda: sq.landmark(
            X, late, np.arange(len(y)), at=times[:3], window=times[-1]
        ),
    }


def _scores(made: dict[str, Any], X: Any, y: Any, times: Any) -> Calls:
    predicted = made["CNQ: fit"].predict_distribution(X)
    special = {
        "auc": (y, predicted, times[4]),
        "brier_score": (y, predicted, times),
        "crossing_rate": (predicted,),
        "ipcw_scores": (y, y, predicted),
        "scorer": ("pinball",),
    }
    return {
        f"metrics.{name}": partial(getattr(sq.metrics, name), *special.get(name, (y, predicted)))
        for name in sq.metrics.__all__
    }


def _analyses(made: dict[str, Any], X: Any, y: Any, times: Any) -> Calls:
    models = {name: made[f"{name}: fit"] for name in ("CNQ", "NSOTree", "CoxPH")}
    cnq = models["CNQ"]
    return {
        "validate_models, 3 models": lambda: sq.validate_models(models, X, y, random_state=0),
        "compare_models, 3 models": lambda: sq.compare_models(models, X, y, random_state=0),
        "tune, 2 candidates": lambda: sq.tune(cnq, X, y, {"width": [16, 32]}, random_state=0),
        "quantile_importance": lambda: sq.quantile_importance(cnq, X, y, random_state=0),
        "group_contrast": lambda: sq.group_contrast(cnq, X, "x8", random_state=0),
        "group_contrast, adjusted": lambda: sq.group_contrast(
            made["CNQ: fit, unpenalized"], X, "x8", adjusted=True, measure="rmst", horizon=times[-1]
        ),
        "quantile_effects": lambda: sq.quantile_effects(cnq, X, "x0"),
        "width_terciles": lambda: sq.width_terciles(cnq, X, y),
        "patient_profiles, 5 rows": lambda: sq.patient_profiles(cnq, X[:5], y[:5]),
        "residuals": lambda: sq.residuals(cnq, X, y),
        "project_events": lambda: sq.project_events(cnq, X, y, times[5:], cutoff=times[3]),
    }


def _plots(made: dict[str, Any], X: Any, y: Any, times: Any) -> Calls:
    results = {
        "tree": "NSOTree: fit",
        "validation": "validate_models, 3 models",
        "comparison": "compare_models, 3 models",
        "search": "tune, 2 candidates",
        "importance": "quantile_importance",
        "contrast": "group_contrast",
        "effects": "quantile_effects",
        "terciles": "width_terciles",
        "profiles": "patient_profiles, 5 rows",
        "residuals": "residuals",
        "projection": "project_events",
    }
    return {
        "plot: survival_curves": partial(_draw, "survival_curves", made["CNQ: fit"], X[:5]),
        **{f"plot: {name}": partial(_draw, name, made.get(key)) for name, key in results.items()},
    }


def _draw(name: str, *arguments: Any) -> None:
    getattr(sq.plot, name)(*arguments)
    pyplot.savefig(BytesIO())
    pyplot.close("all")


def _saved_and_loaded(model: Any) -> Any:
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return sq.load(Path(folder, "model"))


def report(records: pd.DataFrame) -> Iterator[str]:
    labels = records["method"].str.title() + ", " + records["cohort"] + " rows"
    table = records.filter(like=_PREFIX).groupby(labels, sort=False).mean().T
    table.index = table.index.str.removeprefix(_PREFIX).rename("function")
    yield (
        "Seconds for one call, on ten covariates, once the libraries are loaded. Survival is at "
        "ten times, curves are for 500 rows, and intervals for at most 10,000. A dash marks a "
        "function that a language lacks."
    )
    yield markdown(table.replace(np.inf, "failed"))


BREADTH = Suite(
    title="Every public function",
    cohorts=["500", "100000"],
    quick_cohorts=["500"],
    methods=["python", "r"],
    replicates=1,
    measure=measure,
    report=report,
    timed=True,
)

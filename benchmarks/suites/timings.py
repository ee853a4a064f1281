"""Start-up, the cost of crossing from R, and the speed of the scores."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.peers.in_r import call_r
from benchmarks.processes import in_new_process, memory, run_command, run_in_r
from benchmarks.running import using_threads
from benchmarks.scoring import METHODS, fit, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, markdown
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon

Values = dict[str, float]
_MILLION = 1_000_000
_FIRST_RESULT = {
    "python": (
        sys.executable,
        "-c",
        "import pysurvq as sq; d = sq.simulate.cohort(n=500, random_state=0); "
        "sq.CNQ(random_state=0).fit(d.X, d.y).predict_quantiles(d.X)",
    ),
    "r": (
        "Rscript",
        "-e",
        "library(survival); library(pysurvq); d <- gbsg[1:500, -1]; "
        "predict(cnq(Surv(rfstime, status) ~ ., d, random_state = 0), d)",
    ),
}


def _seconds(call: Callable[[], Any], times: int = 3) -> float:
    return float(np.median(repeat(call, number=1, repeat=times)))


def _first_result(language: str, cell: Cell) -> Values:
    ours = _seconds(partial(run_command, cell, *_FIRST_RESULT[language]))
    torch = _seconds(partial(run_command, cell, sys.executable, "-c", "import torch"))
    return {"ours": ours, "reference": torch, "goal": 3 * torch if language == "r" else np.nan}


def _intervals(model: str, cell: Cell) -> Values:
    training, _ = simulated(cell, 3000, "weibull")
    X = sq.simulate.cohort(n=10_000, random_state=cell.replicate).X
    predict = partial(fit(METHODS[model](), cell, training.X, training.y).predict_quantiles, X)
    plain = _seconds(predict)
    return {
        "ours": _seconds(partial(predict, confidence=0.95)),
        "reference": plain,
        "goal": 20 * plain,
    }


def _causes(model: str, cell: Cell) -> Values:
    drawn = sq.simulate.cohort(n=3000, random_state=cell.replicate, competing=True)
    outcomes = [drawn.y, *(sq.surv(drawn.y["time"], drawn.y["cause"] == c) for c in (1, 2))]
    both, *each = (_seconds(partial(fit, METHODS[model](), cell, drawn.X, y)) for y in outcomes)
    return {"ours": both, "reference": sum(each), "goal": sum(each)}


def _fit_through_r(model: str, n_rows: int, cell: Cell) -> Values:
    cohort = sq.simulate.cohort(n=n_rows, random_state=cell.replicate)
    call = partial(METHODS[model]().set_params(random_state=0).fit, cohort.X, cohort.y)
    call()
    in_python, in_r = _seconds(call, times=5), run_in_r(cell, "time_fit", cohort, model)["seconds"]
    return {"ours": in_r, "reference": in_python, "goal": 1.1 * in_python + 0.05}


def _one_row_from_r(model: str, cell: Cell) -> Values:
    cohort = sq.simulate.cohort(n=2000, random_state=cell.replicate)
    return {"ours": 1000 * run_in_r(cell, "time_one_row", cohort, model)["seconds"], "goal": 10}


def _copies_from_r(cell: Cell) -> Values:
    """Python's own copy, plus the memory that a fit takes through R and not in Python."""
    cohort = sq.simulate.cohort(n=5000, random_state=cell.replicate)
    extra = run_in_r(cell, "fit_memory", cohort)["bytes"] - in_new_process(_fit_memory, cell)
    return {"ours": 1 + extra / (8 * _MILLION * (cohort.X.shape[1] + 2)), "goal": 2}


def _fit_memory(cell: Cell) -> int:
    cohort = sq.simulate.cohort(n=5000, random_state=cell.replicate)
    rng = np.random.default_rng(0)
    with using_threads(cell.threads):
        model = sq.NSOTree(penalty=1, max_steps=5, random_state=0).fit(cohort.X, cohort.y)
        # Each column is drawn by itself, as in R, since a fit would fold up copies of whole rows.
        X = pd.DataFrame({name: rng.choice(column, _MILLION) for name, column in cohort.X.items()})
        y = sq.surv(*(rng.choice(cohort.y[field], _MILLION) for field in ("time", "event")))
        before = memory("VmRSS")
        model.fit(X, y)
    return memory("VmHWM") - before


def _concordance(uno: bool, cell: Cell) -> Values:
    cohort = sq.simulate.cohort(n=_MILLION, random_state=cell.replicate)
    y, risk = cohort.y, cohort.truth.risk()
    horizon = default_horizon(as_outcome(y)) if uno else None
    score = sq.metrics.uno_concordance if uno else sq.metrics.concordance
    (in_r,) = call_r("time_concordance", y["time"], y["event"], risk, horizon)
    return {"ours": _seconds(partial(score, y, risk)), "reference": in_r, "goal": 2 * in_r}


def _validation(cell: Cell) -> Values:
    drawn = sq.simulate.cohort(n=10_000, random_state=cell.replicate)
    training, X, y = drawn[:5000], drawn.X[5000:], drawn.y[5000:]
    names = ("cnq", "nsotree", "coxph", "crq")
    models = {name: fit(METHODS[name](), cell, training.X, training.y) for name in names}
    (grf,) = call_r("time_grf_fit", X.to_numpy(), y["time"], y["event"], 0, cell.threads)
    ours = _seconds(partial(sq.validate_models, models, X, y, random_state=0))
    return {"ours": ours, "reference": grf, "goal": grf}


_TASKS: dict[str, tuple[str, Callable[[Cell], Values]]] = {
    **{
        f"first-result-{language}": (
            f"Seconds from a new {language.title()} process to CNQ's quantiles for 500 rows, "
            "against importing torch",
            partial(_first_result, language),
        )
        for language in _FIRST_RESULT
    },
    **{
        f"fit-{model}-{n_rows}": (
            f"Seconds for {model}() on {n_rows:,} rows, against the same fit in Python",
            partial(_fit_through_r, model, n_rows),
        )
        for model in ("cnq", "nsotree")
        for n_rows in (2000, 100_000)
    },
    **{
        f"one-row-{model}": (
            f"Milliseconds to predict one row from {model}() in R",
            partial(_one_row_from_r, model),
        )
        for model in ("cnq", "nsotree")
    },
    **{
        f"{name}-{model}": (caption.format(model), partial(task, model))
        for name, task, caption in (
            ("intervals", _intervals, "Seconds for {}'s intervals of 10,000 rows, against none"),
            ("causes", _causes, "Seconds for {} to fit two causes, against a fit of each"),
        )
        for model in ("cnq", "nsotree")
    },
    "copies": ("Copies of a million rows on their way from R, by peak memory", _copies_from_r),
    **{
        name.lower(): (
            f"Seconds for {name}'s concordance of a million rows, against survival::concordance",
            partial(_concordance, name == "Uno"),
        )
        for name in ("Harrell", "Uno")
    },
    "validation": (
        "Seconds to validate four models on 5,000 rows, against fitting one grf forest",
        _validation,
    ),
}


def measure(cell: Cell) -> Values:
    return _TASKS[cell.cohort][1](cell)


def report(records: pd.DataFrame) -> Iterator[str]:
    values = records.reindex(columns=["ours", "reference", "goal"])
    table = values.groupby(records["cohort"], sort=False).mean()
    table.index = pd.Index([_TASKS[task][0] for task in table.index], name="task")
    goals = [Target(what, row.ours, row.goal) for what, row in table.iterrows()]
    table["goal"] = [target.goal for target in goals]
    table["met"] = ["-" if np.isnan(target.bound) else target.verdict for target in goals]
    yield markdown(table)


TIMINGS = Suite(
    title="Start-up, the bridge and the scores",
    cohorts=list(_TASKS),
    quick_cohorts=["first-result-python", "one-row-cnq"],
    methods=["pysurvq"],
    replicates=1,
    measure=measure,
    report=report,
    timed=True,
)

"""Errors of the predicted quantiles on simulations whose true quantiles are known."""

from collections.abc import Iterator

import pandas as pd

import pysurvq as sq
from benchmarks.peers import PEERS
from benchmarks.scoring import METHODS, fit
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, means, overall, targets
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon

_TEST_ROWS = 1000
_BOUNDS = {3000: 0.4, 300: 0.8}
_BY_SIZE = {
    f"{design}-{n}": {"design": design, "n": n, "censoring": 0.5}
    for n in sorted(_BOUNDS)
    for design in sq.simulate.DESIGNS
}
_OF_PAPER = {
    f"{each['design']}-{100 * each['censoring']:.0f}-{each['n']}": each
    for each in sq.simulate.PAPER_SETTINGS
}
_ERROR = "Mean absolute error of the log quantiles, capped at the horizon"
_METHODS = ["cnq", "nsotree", "per-level", *PEERS]


def measure(cell: Cell) -> dict[str, float]:
    setting = (_BY_SIZE | _OF_PAPER)[cell.cohort]
    n = setting["n"]
    drawn = sq.simulate.cohort(**setting | {"n": n + _TEST_ROWS}, random_state=cell.replicate)
    training, test = drawn[:n], drawn[n:]
    model = fit(METHODS[cell.method](), cell, training.X, training.y)
    predicted, horizon = model.predict_distribution(test.X), default_horizon(as_outcome(training.y))
    return {
        "error": sq.simulate.quantile_error(predicted, test.truth, horizon),
        "crossing": sq.metrics.crossing_rate(predicted),
    }


def report(records: pd.DataFrame) -> Iterator[str]:
    ratio = _errors(records)["cnq / best peer"]
    listed = []
    for n, bound in _BOUNDS.items():
        designs = [name for name, setting in _BY_SIZE.items() if setting["n"] == n]
        quantile_designs = [name for name in designs if "hazard" not in name]
        for names, which in ((designs, "all"), (quantile_designs, "non-proportional")):
            what = f"CNQ / best peer at {n:,} rows, {which} {len(names)} designs"
            listed.append(Target(what, geometric_mean(ratio.reindex(names)), bound))
    yield targets(listed)
    yield f"{_ERROR}:"
    yield markdown(_errors(records))
    yield markdown(overall(records, crossing="share of rows that cross"))


def report_settings(records: pd.DataFrame) -> Iterator[str]:
    ratio = _errors(records)["cnq / best peer"]
    settings = pd.DataFrame(_OF_PAPER.values(), index=list(_OF_PAPER)).assign(ratio=ratio)
    settings["censored"] = settings["censoring"].map("{:.0%}".format)
    table = settings.pivot(index=["design", "censored"], columns="n", values="ratio")
    yield f"{_ERROR}, CNQ over the best peer in each setting:"
    yield markdown(table.add_suffix(" rows"), digits=2)
    yield markdown(overall(records, error="error", crossing="share of rows that cross"))


def _errors(records: pd.DataFrame) -> pd.DataFrame:
    errors = means(records, "error")
    best = errors.reindex(columns=[*PEERS, "per-level"]).min(axis="columns")
    return errors.assign(**{"cnq / best peer": column(errors, "cnq") / best})


TRUTH = Suite(
    title="Known truth, with half the rows censored",
    cohorts=list(_BY_SIZE),
    quick_cohorts=["weibull-300", "cured-300"],
    methods=_METHODS,
    replicates=3,
    measure=measure,
    report=report,
)
SETTINGS = Suite(
    title="The CNQ paper's 27 settings: family, percentage censored and rows",
    cohorts=list(_OF_PAPER),
    quick_cohorts=["gamma-50-150"],
    methods=_METHODS,
    replicates=2,
    measure=measure,
    report=report_settings,
)

"""Errors of the predicted quantiles on simulations whose true quantiles are known."""

from collections.abc import Iterator
from itertools import takewhile

import pandas as pd

import pysurvq as sq
from benchmarks.peers import PEERS
from benchmarks.scoring import METHODS, fit, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, means, overall, targets
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon

# The designs whose effects are sums of curves and pairs. SHAPES has the others too.
_ADDITIVE = list(takewhile(lambda name: name != "single_index", sq.simulate.DESIGNS))
_BOUNDS = {3000: 0.4, 300: 0.8}
_BY_SIZE = {
    f"{design}-{n}": {"design": design, "n": n, "censoring": 0.5}
    for n in sorted(_BOUNDS)
    for design in _ADDITIVE
}
_SHAPE_SIZES = (2000, 10_000)
_SHAPES = {
    f"{design}-{n}": {"design": design, "n": n}
    for n in _SHAPE_SIZES
    for design in sq.simulate.DESIGNS
}
_OF_PAPER = {
    f"{each['design']}-{100 * each['censoring']:.0f}-{each['n']}": each
    for each in sq.simulate.PAPER_SETTINGS
}
_ERROR = "Mean absolute error of the log quantiles, capped at the horizon"
_METHODS = ["cnq", "nsotree", "per-level", *PEERS]


def measure(cell: Cell) -> dict[str, float]:
    training, test = simulated(cell, **(_BY_SIZE | _OF_PAPER | _SHAPES)[cell.cohort])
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


def report_shapes(records: pd.DataFrame) -> Iterator[str]:
    errors = means(records, "error")
    cnq = column(errors, "cnq")
    parts = errors.reindex(columns=["regression", "mlp"]).min(axis="columns", skipna=False)
    errors["cnq / best part"], errors["cnq / grf"] = cnq / parts, cnq / column(errors, "grf")
    listed = []
    for n in _SHAPE_SIZES:
        worst = errors.reindex([f"{name}-{n}" for name in sq.simulate.DESIGNS]).max(skipna=False)
        for ratio, goal in (("cnq / best part", 1.15), ("cnq / grf", 1)):
            listed.append(Target(f"The worst {ratio} at {n:,} rows", worst[ratio], goal))
    yield targets(listed)
    yield f"{_ERROR}:"
    yield markdown(errors)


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
SHAPES = Suite(
    title="The default CNQ against its own parts, on every design",
    cohorts=list(_SHAPES),
    quick_cohorts=["threshold-2000"],
    methods=["cnq", "regression", "mlp", "grf"],
    replicates=2,
    measure=measure,
    report=report_shapes,
)

"""How often 95% confidence intervals hold the true quantile or the true risk."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.scoring import METHODS, fit, scoring_times, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, lookup, markdown, means, ratios, targets
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions import Distribution

_SIZES = (300, 3000)
_COHORTS = [f"{design}-{n}" for n, design in product(_SIZES, sq.simulate.DESIGNS)]
_LEVELS = [f"level {tau}" for tau in DEFAULT_TAUS]
_TENTHS = [f"tenth {k}" for k in range(1, 11)]
# A level counts where at least this many test rows reach it within follow-up.
_FEWEST_ROWS = 50
_KINDS: dict[str, dict[str, Any]] = {
    "competing": {"competing": True},
    "entry": {"entry": True},
    "missing": {"missing": 0.3},
    "all": {"competing": True, "entry": True, "missing": 0.3},
}
_KIND_COHORTS = [f"{kind}-{n}" for kind, n in product([*_KINDS, "landmarks"], _SIZES)]


def measure(cell: Cell) -> dict[str, float]:
    design, n = cell.cohort.split("-")
    training, test = simulated(cell, int(n), design)
    model = fit(METHODS[cell.method](), cell, training.X, training.y)
    predicted, times = model.predict_distribution(test.X), scoring_times(training.y)
    _, lower, upper = predicted.quantiles(confidence=0.95)
    true = test.truth.quantiles()
    covered = pd.DataFrame((lower <= true) & (true <= upper), columns=_LEVELS)
    by_level = covered.astype(float).where(true <= times[-1])
    by_level = by_level.mean().where(by_level.count() >= _FEWEST_ROWS)
    return {**by_level, **_survival_coverage(predicted, test.truth, times)}


def measure_kind(cell: Cell) -> dict[str, float]:
    kind, n = cell.cohort.split("-")
    if kind == "landmarks":
        return _measure_landmarks(cell, int(n))
    settings = _KINDS[kind]
    training, test = simulated(cell, int(n), "linear_hazard", **settings)
    model = METHODS[cell.method]().set_params(
        missing="impute" if "missing" in settings else "error"
    )
    predicted = fit(model, cell, training.X, training.y).predict_distribution(test.X)
    cause = 1 if "competing" in settings else None
    truth = test.truth.given(predicted.start).of_cause(cause)
    return _survival_coverage(predicted.of_cause(cause), truth, scoring_times(training.y))


def _measure_landmarks(cell: Cell, n: int) -> dict[str, float]:
    rng = np.random.default_rng(cell.replicate)
    visits, new = (sq.simulate.repeated_measurements(size, rng) for size in (n, 300))
    training, test = (
        sq.landmark(each.X, each.y, each.groups, at=[0, 1, 2, 3], window=3)
        for each in (visits, new)
    )
    model = METHODS[cell.method]().set_params(random_state=cell.replicate)
    predicted = model.fit(training.X, training.y, groups=training.groups).predict_distribution(
        test.X
    )
    return _survival_coverage(predicted, new.truth[test.X.index.to_numpy()], [1, 2, 3])


def _survival_coverage(
    predicted: Distribution, truth: Distribution, times: Any
) -> dict[str, float]:
    estimate, lower, upper = predicted.survival(times, confidence=0.95)
    true = truth.survival(times)
    covered = (lower <= true) & (true <= upper)
    tenths = np.array_split(np.argsort(-estimate[:, 1], kind="stable"), 10)
    return {
        "coverage": covered.mean(),
        "width": (upper - lower).mean(),
        "error": np.abs(estimate - true).mean(),
        **{name: covered[rows].mean() for name, rows in zip(_TENTHS, tenths, strict=True)},
    }


def report(records: pd.DataFrame) -> Iterator[str]:
    coverage, widths = means(records, "coverage"), ratios(records, "width", "coxph")
    by_level = pd.concat({level: means(records, level) for level in _LEVELS})
    by_tenth = pd.DataFrame({tenth: means(records, tenth).mean() for tenth in _TENTHS})
    listed = []
    for model, n in product(("cnq", "nsotree"), _SIZES):
        cohorts = [name for name in _COHORTS if name.endswith(f"-{n}")]
        mean = column(coverage, model).reindex(cohorts).mean(skipna=False)
        width = lookup(widths, f"linear_hazard-{n}", model)
        listed += [
            Target(f"{model}, {n:,} rows: mean coverage of survival", mean, 0.92, True),
            Target(f"{model}, {n:,} rows: the same", mean, 0.98),
            Target(f"{model}, {n:,} rows: width over Cox's, where Cox is right", width, 1.3),
        ]
    for model in ("cnq", "nsotree"):
        is_whole = column(coverage, model).reindex(_COHORTS).notna().all()
        tables = (by_level, by_tenth.T)
        lowest = [column(table, model).min() if is_whole else np.nan for table in tables]
        for what, value in zip(("level of a design", "tenth of risk"), lowest, strict=True):
            listed.append(Target(f"{model}: the worst {what}", value, 0.85, True))
    yield targets(listed)
    yield (
        "Coverage of survival at the quartiles of the event times, and of the quantiles at the "
        "worst of five levels, in rows that reach it by the last of those times:"
    )
    worst = by_level.groupby(level=1, sort=False).min().add_suffix(", worst level")
    yield markdown(pd.concat([coverage, worst], axis="columns").rename_axis("design"), digits=2)
    yield "Coverage of survival by tenth of predicted risk, over all designs:"
    yield markdown(by_tenth, digits=2)


def report_kinds(records: pd.DataFrame) -> Iterator[str]:
    errors, coverage = means(records, "error"), means(records, "coverage")
    listed = []
    for kind, model in product([*_KINDS, "landmarks"], ("cnq", "nsotree")):
        small, large = (lookup(errors, f"{kind}-{n}", model) for n in _SIZES)
        listed.append(Target(f"{model}, {kind}: error at 3,000 over 300", large / small, 1))
    yield targets(listed)
    yield (
        "Mean absolute error of the risk, and coverage of its 95% interval, on `linear_hazard`. "
        "With missing values, the truth is the risk given the values that the model did not see."
    )
    yield markdown(
        pd.concat([errors.add_suffix(", error"), coverage.add_suffix(", coverage")], axis=1)
    )


COVERAGE = Suite(
    title="Coverage of 95% confidence intervals",
    cohorts=_COHORTS,
    quick_cohorts=["linear_hazard-300"],
    methods=["cnq", "nsotree", "coxph"],
    replicates=20,
    measure=measure,
    report=report,
)
KINDS = Suite(
    title="Competing risks, delayed entry, missing values and landmarks, on known truth",
    cohorts=_KIND_COHORTS,
    quick_cohorts=["all-300", "landmarks-300"],
    methods=["cnq", "nsotree"],
    replicates=10,
    measure=measure_kind,
    report=report_kinds,
)

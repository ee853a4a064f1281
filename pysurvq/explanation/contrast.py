"""Differences in predicted quantile, risk or restricted mean between groups."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_choice, check_confidence
from pysurvq.analysis.results import Analysis, report
from pysurvq.analysis.rows import Rows
from pysurvq.distributions import Distribution
from pysurvq.explanation.estimand import Estimand, levels_for
from pysurvq.explanation.grouping import Grouping
from pysurvq.explanation.horizon import capping_horizon, describe_capping
from pysurvq.explanation.means import Means, Scenario, count_patients, estimate_means
from pysurvq.explanation.measures import (
    MeanQuantile,
    Measure,
    QuantileOfMeanCurve,
    RestrictedMean,
    Risk,
)
from pysurvq.explanation.refits import Refits, rows_for
from pysurvq.explanation.shrinkage import check_unshrunken, check_used


def group_contrast(
    model: Any,
    X: Any,
    by: Any,
    *,
    reference: Any = None,
    adjusted: bool = False,
    measure: str = "quantile",
    taus: ArrayLike | None = None,
    horizon: ArrayLike | None = None,
    cause: Any = None,
    given: float | None = None,
    refit: bool | Callable[..., Any] = False,
    y: Any = None,
    n_bootstrap: int = 200,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Analysis:
    """Compare each group with a reference, in predicted quantiles, risk or restricted mean.

    By default each group's own patients are averaged. With `adjusted`, every patient is given each
    value of `by` in turn, and the measure is read from the mean of their curves.

    Parameters
    ----------
    model : fitted model or Distribution
        Anything that `as_distribution` takes.
    X : data frame or (n, p) array
        The patients to average over. It may be None if `model` is a distribution.
    by : column name, position or (n,) array-like
        Each row's group, of at most 20. An adjusted contrast needs a column that the model uses.
    reference : optional
        The group to compare with; by default the first.
    adjusted : bool, default False
        Whether to standardise over the other covariates. The model must not have shrunk `by`: fit
        a `CNQ` or an `NSOTree` with ``unpenalized=[by]``.
    measure : {"quantile", "risk", "rmst"}, default "quantile"
        Quantiles at `taus`, the risk by `horizon`, or the mean time restricted to `horizon`.
    taus : array-like, optional
        Quantile levels: by default 0.1, 0.25, 0.5, 0.75 and 0.9, or lower ones for a `cause`.
    horizon : float or array-like, optional
        One or more times for a risk or a restricted mean, or the one time at which quantiles are
        capped. By default it is the end of the model's follow-up.
    cause : optional
        With competing risks, the cause whose cumulative incidence is read.
    given : float, optional
        A time to which every patient is taken to have survived.
    refit : bool or callable, default False
        Whether to take the bands from refits to resamples of the training data, which `X` and `y`
        must then be. For a model that scikit-learn cannot clone, pass its function ``fit(X, y)``.
    y : structured array, optional
        The training outcomes, for `refit`.
    n_bootstrap : int, default 200
        The number of refits.
    confidence : float, default 0.95
        The level of the bands.
    sample_weight : (n,) array-like, optional
        Each row's weight; 0 drops the row.
    groups : (n,) array-like, optional
        A label that the rows of one subject share.
    weight_type : {"frequency", "sampling"}, optional
        By default whole-number weights are counts of patients, and others are sampling weights.
    random_state : int or Generator, optional
        The seed of the refits. Without `refit`, nothing is random.
    n_jobs : int, optional
        The number of workers for the refits, which does not change the result.

    Returns
    -------
    Analysis
        Its table has `by`, `group`, `reference`, `tau` or `time`, and the `difference` with its
        band from `lower` to `upper`. For each side it has the `quantile`, `risk` or `rmst`, the
        number of rows `n` and, for quantiles, the share `not_reached`. A difference is missing
        where the horizon would decide it, and a band where the model cannot give one.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=300, random_state=0)
    >>> X = cohort.X.assign(arm=["control", "treated"] * 150)
    >>> model = sq.CNQ("regression", unpenalized=["arm"]).fit(X, cohort.y)
    >>> result = sq.group_contrast(model, X, "arm", adjusted=True, measure="risk", horizon=1)
    >>> result.table[["group", "reference", "time"]].values.tolist()
    [['treated', 'control', 1.0]]
    """
    rows = rows_for(model, X, y, refit, sample_weight, groups, weight_type)
    grouping, estimand = Grouping.of(rows, by, reference), Estimand.shared(cause, given)
    confidence = check_confidence(confidence)
    refits = (
        Refits.checked(model, refit, rows, n_bootstrap, random_state, n_jobs) if refit else None
    )
    scenarios = grouping.given_to_all(rows) if adjusted else grouping.as_observed()
    notes: list[str] = []
    distribution = estimand(rows.predict(model))
    measured = _measure(measure, adjusted, taus, horizon, distribution, notes)

    def predict(scenario: Scenario) -> Distribution:
        if adjusted:
            return estimand(rows.predict_changed(model, scenario.frame(rows)))
        return distribution[scenario.members]

    if adjusted:
        check_unshrunken(model, grouping.name, notes)
        check_used((predict(each) for each in scenarios if len(each.members)), grouping.name)
    means = estimate_means(rows, scenarios, predict, measured, confidence)
    if refits:
        means = refits.with_bands(means, rows, scenarios, estimand, measured, confidence, notes)
    table = _tabulate(means, measured, grouping, _large_enough(rows, grouping, scenarios, notes))
    notes += [means.bands, *estimand.notes(distribution)]
    notes += _describe(means, measured, grouping.name, adjusted)
    kind = "Adjusted difference" if adjusted else "Difference"
    of_cause = "" if cause is None else f" of {cause}"
    # An arm's own quantile shows when it is not reached, and a mean of quantiles does not.
    hidden = "not_reached" if adjusted else "quantile"
    return Analysis(
        f"{kind} in {measured.wording}{of_cause} by {grouping.name}",
        table,
        tuple(notes),
        unprinted=tuple(table.filter(regex=f"^(by|n|{hidden})(_reference)?$")),
    )


def _describe(means: Means, measure: Measure, name: str, adjusted: bool) -> Iterator[str]:
    if not adjusted and np.nan_to_num(means.not_reached).any():
        yield describe_capping(measure.horizon)
    if means.capped.any():
        yield (
            f"No difference is given where the horizon, {measure.horizon:g}, would decide it: "
            "where most of a group does not reach the level, or may well not. There, "
            "compare risks or restricted means instead, with `measure`."
        )
    yield (
        f"Every patient is given each value of {name} in turn, and their curves are averaged. That "
        "is a causal effect only if it was randomised, or the model holds every confounder."
        if adjusted
        else "The groups differ in other covariates too: the contrast is descriptive, not causal."
    )


def _measure(
    name: str,
    adjusted: bool,
    taus: ArrayLike | None,
    horizon: Any,
    distribution: Distribution,
    notes: list[str],
) -> Measure:
    check_choice(name, "measure", ("quantile", "risk", "rmst"))
    if name == "quantile":
        kind = QuantileOfMeanCurve if adjusted else MeanQuantile
        return kind(levels_for(taus, distribution), capping_horizon(horizon, distribution, notes))
    if taus is not None:
        raise ValueError(f'`taus` is for quantiles. Give measure="{name}" its times in `horizon`.')
    asked = list(horizon) if np.ndim(horizon) else [horizon]
    times = np.unique([capping_horizon(each, distribution, notes) for each in asked])
    if not len(times) or np.isinf(times[-1]):
        raise ValueError(f'measure="{name}" needs one or more times in `horizon`.')
    return (Risk if name == "risk" else RestrictedMean)(times, times[-1])


def _large_enough(
    rows: Rows, grouping: Grouping, scenarios: list[Scenario], notes: list[str]
) -> Booleans:
    """Which contrasts can have a band."""
    n_patients = np.array([count_patients(rows, each.members) for each in scenarios])
    for label, n in zip(grouping.labels, n_patients, strict=True):
        if n < 2:
            lack = "one subject, so it has no band" if n else "no rows, so no contrast"
            report(notes, f"The group {label!r} has {lack}.")
    return np.asarray(np.minimum(n_patients, n_patients[0]) >= 2)


def _tabulate(means: Means, measure: Measure, grouping: Grouping, banded: Booleans) -> pd.DataFrame:
    capped = means.capped
    difference = np.where(capped | capped[0], np.nan, means.difference)
    margin = np.where(banded[:, None], means.difference_margin, np.nan)
    columns: dict[str, Any] = {
        "by": grouping.name,
        "group": np.array(grouping.labels, dtype=object)[:, None],
        "reference": grouping.labels[0],
        measure.axis: measure.points,
        "difference": difference,
        "lower": difference - margin,
        "upper": difference + margin,
    }
    sides: dict[str, Floats] = {measure.name: means.estimate}
    if isinstance(measure, QuantileOfMeanCurve):
        sides[measure.name] = np.where(means.not_reached == 1, np.inf, means.estimate)
    if measure.axis == "tau":
        sides["not_reached"] = means.not_reached
    sides["n"] = np.array([[len(members)] for members in grouping.members])
    for name, values in sides.items():
        columns |= {name: values, f"{name}_reference": values[0]}
    shape = difference.shape
    return pd.DataFrame(
        {name: np.broadcast_to(values, shape)[1:].ravel() for name, values in columns.items()}
    )

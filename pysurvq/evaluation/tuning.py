"""Searching a model's settings for the lowest restricted pinball loss."""

from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.wrappers import fitted_model
from pysurvq.adapters import fit_model, seeded
from pysurvq.analysis.attempts import Attempt, attempt
from pysurvq.analysis.censoring import describe_weights
from pysurvq.analysis.horizon import settle_horizon
from pysurvq.analysis.results import report
from pysurvq.analysis.rows import Rows, as_table
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import Distribution
from pysurvq.evaluation.assessment import describe
from pysurvq.evaluation.held_out import Key
from pysurvq.evaluation.resampling import draw_plan, fit_all, request_for, uncertainty_of
from pysurvq.evaluation.results import Search
from pysurvq.evaluation.spaces import draw_candidates
from pysurvq.evaluation.uncertainty import Score
from pysurvq.metrics.intervals import POSITIVE
from pysurvq.metrics.observed import Estimate, Observed
from pysurvq.metrics.quantiles import pinball_terms

# Losses within this relative distance in every fold come, in effect, from the same predictions.
_SAME_LOSS = 1e-5


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    space: Mapping[str, Any] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    cause: Any = None,
    n_candidates: int = 20,
    n_folds: int | None = None,
    taus: ArrayLike | None = None,
    horizon: float | None = None,
    censoring: Any = "covariates",
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Search:
    """Cross-validate candidate settings on the same folds, and fit the best to all rows.

    The best candidate's loss is optimistic, because it was chosen for being lowest.

    Parameters
    ----------
    estimator : estimator
        An unfitted model, or a pipeline that ends in one.
    X : DataFrame or array
        The covariates. It must not hold the outcome.
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, each row is scored from its own
        entry, and `horizon` and `time` count from there.
    space : dict, optional
        For each setting, a list of values or a SciPy distribution. The default is
        `default_space(estimator)`, and the estimator's own settings are then one candidate.
    sample_weight : array-like, optional
        A weight for each row. A row of weight 0 is dropped.
    groups : array-like, optional
        A label for each row's subject, whose rows count as one in splits and intervals.
    weight_type : {"frequency", "sampling"}, optional
        Whether weights count patients. By default whole numbers do, and others do not.
    cause : optional
        With competing risks, the label of the cause to score.
    n_candidates : int, default 20
        The most candidates to try. From a larger space they are drawn at random.
    n_folds : int, optional
        The number of folds. The default is 5, of which only one is tested if it alone holds
        15,000 subjects and 3,000 events.
    taus : array-like, optional
        The quantile levels to score. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for one
        cause, low levels that its incidence reaches.
    horizon : float, optional
        The time at which scores over follow-up stop. By default it is when fewer than a fifth
        would remain uncensored, or else the end of follow-up.
    censoring : {"covariates", "kaplan-meier"} or table, default "covariates"
        What the censoring weights may depend on: the models' covariates, nothing, or the columns
        of a table with a row for each row of `y`.
    confidence : float, default 0.95
        The level of the intervals.
    random_state : int or Generator, optional
        Fixes the splits, and seeds the estimators that have no seed.
    n_jobs : int, optional
        The number of worker processes, or -1 for one per core. The result is the same.

    Returns
    -------
    Search
        The candidates' losses, with `best_params_` and `best_estimator_`.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=400, random_state=0)
    >>> search = tune(sq.NSOTree(), cohort.X, cohort.y, {"depth": [0, 4]}, n_folds=2)
    >>> list(search.best_params_)
    ['depth']
    """
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TypeError(
            f"`estimator` must be an estimator such as pysurvq.CNQ(), not {estimator!r}."
        )
    rows = Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))
    X = as_table(rows.X, "X", rows.n_given)
    plan = draw_plan(rows, [X], n_folds, 1, None, random_state)
    request = request_for(
        plan, taus=taus, horizon=horizon, confidence=confidence, cause=cause, censoring=censoring
    )
    splits = range(len(plan.splits))
    candidates = draw_candidates(estimator, space, n_candidates, plan.seeds[0])
    models = [clone(estimator).set_params(**clone(each, safe=False)) for each in candidates]
    jobs = {str(k): [plan.job(model, s, X) for s in splits] for k, model in enumerate(models, 1)}
    fits, held_out = fit_all(jobs, plan, n_jobs)

    notes: list[str] = []
    observed, tests = held_out.observe(request, notes), [test for _, test in held_out.splits]
    whose = {type(estimator).__name__: list(held_out.predicted.values())}
    horizon = settle_horizon(request.horizon, observed, whose, notes)
    levels = observed.default_taus(horizon) if request.taus is None else request.taus
    losses = fits | {
        (name, split): attempt(partial(_loss, each, observed[tests[split]], levels, horizon))
        for (name, split), each in held_out.predicted.items()
    }
    failures = _failures(losses, len(candidates))
    scores = [_score([losses[name, s].value for s in splits], tests) for name in jobs]
    tested = observed.outcome[np.concatenate(tests)]
    intervals = uncertainty_of(plan, request.confidence).summarise(scores, tested)
    table = _rank(candidates, intervals, fits, failures)
    best = table["candidate"][0] - 1
    fitted = fit_model(seeded(models[best], plan.seeds[0]), rows.keep(X, "X"), rows.outcome)
    _note_equal_losses(
        np.array([each.values for each in scores]), list(candidates[0]), fitted, notes
    )
    return Search(
        title=f"Search on {describe(rows, cause)}, in {plan.description}",
        horizon=horizon,
        weights=describe_weights(observed, censoring),
        cause=cause,
        failures=failures,
        notes=notes,
        candidates=table,
        best_params_=candidates[best],
        best_estimator_=fitted,
    )


def _loss(distribution: Distribution, tested: Observed, taus: Floats, horizon: float) -> Estimate:
    quantiles, horizons = tested.view(distribution).quantiles(taus), tested.horizons(horizon)
    losses = pinball_terms(tested.failure_time, quantiles, taus, horizons)
    return tested.mean(losses.mean(axis=1), horizons)


def _score(losses: list[Estimate | None], tests: list[Integers]) -> Score:
    values = np.array([each.value if each else np.nan for each in losses])
    influences = [each.influence() if each else None for each in losses]
    return Score.of(values, influences, [*map(len, tests)], POSITIVE)


def _failures(losses: Mapping[Key, Attempt], n_candidates: int) -> pd.DataFrame:
    failed = [
        (int(k), split + 1, each.failure) for (k, split), each in losses.items() if each.failure
    ]
    failures = pd.DataFrame(failed, columns=["candidate", "split", "message"])
    n_failed = failures["candidate"].nunique()
    if n_failed == n_candidates:
        raise ValueError(f"Every candidate failed in some fold. {failures['message'][0]}")
    if n_failed:
        report([], f"{n_failed} candidate(s) failed: {failures['message'][0]}")
    return failures


def _rank(
    candidates: list[dict[str, Any]],
    intervals: Floats,
    fits: Mapping[Key, Attempt],
    failures: pd.DataFrame,
) -> pd.DataFrame:
    table = pd.DataFrame({"candidate": np.arange(len(candidates)) + 1})
    for name in candidates[0]:
        table[name] = _column([candidate[name] for candidate in candidates])
    table[["pinball", "lower", "upper"]] = intervals
    seconds = pd.Series(
        {key: fit.value.fit_seconds if fit.value else np.nan for key, fit in fits.items()}
    )
    table["fit_seconds"] = seconds.groupby(level=0, sort=False).mean().to_numpy()
    table["failed"] = [(failures["candidate"] == each).sum() for each in table["candidate"]]
    table = table.iloc[np.lexsort([table["pinball"], table["failed"] > 0])].reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _note_equal_losses(losses: Floats, settings: list[str], best: Any, notes: list[str]) -> None:
    """Say so if the search, or part of it, had nothing to choose between."""
    same: Any = np.isclose(losses[:, None], losses, rtol=_SAME_LOSS, atol=0).all(axis=2)
    n_alike, n_scored = np.sum(same.sum(axis=1) > 1), same.diagonal().sum()
    reason = ""
    if getattr(fitted_model(best), "network_share_", None) == 0:
        reason = (
            " The networks add nothing to the regression on these data, so their settings cannot "
            "matter; `shrinkage` acts on the regression."
        )
    if n_scored > 1 and same.sum() == n_scored**2:
        listed = ", ".join(f"`{name}`" for name in settings)
        report(
            notes,
            f"The candidates do not differ: the values of {listed} all give the same loss in "
            f"every fold.{reason}",
        )
    elif n_alike:
        notes.append(f"{n_alike} candidates have the same loss as another in every fold.{reason}")


def _column(values: list[Any]) -> pd.Series:
    """Numbers, with None as missing, or else text: a column of one type that R can hold."""
    if all(value is None or isinstance(value, Real) for value in values):
        return pd.to_numeric(pd.Series(values))
    return pd.Series(map(str, values))

"""Bands from fitting the model again to resamples of its training data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import t

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import as_generator, check_count
from pysurvq._utils.workers import run_jobs
from pysurvq.adapters import as_distribution, fit_model, seeded
from pysurvq.adapters.common import training_columns
from pysurvq.analysis.attempts import attempt
from pysurvq.analysis.results import report
from pysurvq.analysis.rows import Rows, take
from pysurvq.data.outcomes import Kind, Outcome
from pysurvq.distributions import Distribution
from pysurvq.explanation.estimand import Estimand
from pysurvq.explanation.means import Means, Scenario, count_patients
from pysurvq.explanation.measures import Measure


@dataclass(frozen=True)
class Coded:
    """A fitted model behind a fixed coding of its covariates, which refits leave as it is."""

    model: Any
    code: Callable[[pd.DataFrame], Any]

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        return as_distribution(self.model, self.code(X))


def rows_for(
    model: Any, X: Any, y: Any, refit: Any, sample_weight: Any, groups: Any, weight_type: str | None
) -> Rows:
    """The rows to average over, with the outcome if they are to be refitted."""
    if not refit:
        return Rows.without_outcome(model, X, sample_weight, groups, weight_type)
    if y is None or isinstance(model, Distribution):
        raise ValueError("`refit` needs the model itself, with its training data as `X` and `y`.")
    return Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))


@dataclass(frozen=True, eq=False)
class Refits:
    """What to fit to each resample, and how it receives a frame of covariates."""

    recipe: Any
    code: Callable[[pd.DataFrame], Any]
    seeds: list[int]
    n_jobs: int | None

    @classmethod
    def checked(
        cls, model: Any, refit: Any, rows: Rows, n_bootstrap: int, seed: Any, n_jobs: int | None
    ) -> Self:
        model, code = (model.model, model.code) if isinstance(model, Coded) else (model, None)
        if not hasattr(model, "fit"):
            model = getattr(model, "best_estimator_", model)
        if (n_fitted := getattr(model, "n_rows_", len(rows))) != len(rows):
            raise ValueError(
                f"`refit` needs the training data, but the model was fitted to {n_fitted} rows "
                f"and `X` has {len(rows)}."
            )
        if not callable(refit) and not hasattr(model, "get_params"):
            raise TypeError(
                f"A {type(model).__name__} does not keep all that made it. To refit it, pass as "
                "`refit` a function fit(X, y) that returns the fitted model."
            )
        size = check_count(n_bootstrap, "n_bootstrap", minimum=2)
        seeds = as_generator(seed).integers(2**31, size=size).tolist()
        return cls(refit if callable(refit) else model, code or rows.as_given, seeds, n_jobs)

    def with_bands(
        self,
        means: Means,
        rows: Rows,
        scenarios: Sequence[Scenario],
        estimand: Estimand,
        measure: Measure,
        confidence: float,
        notes: list[str],
    ) -> Means:
        """The same estimates, with bands from the spread of the refits."""
        training, *tables = (
            training_columns(self.recipe, self.code(frame))
            for frame in (rows.frame, *(scenario.frame(rows) for scenario in scenarios))
        )
        members = [scenario.members for scenario in scenarios]
        resampler = _Resampler(rows.outcome, rows.patients.count, members)
        job = partial(_refit, self.recipe, training, tables, resampler, estimand, measure)
        jobs = (partial(attempt, partial(job, seed)) for seed in self.seeds)
        attempts = run_jobs(jobs, self.n_jobs)
        refitted = np.array([each.value for each in attempts if each.failure is None])
        if failures := [each.failure for each in attempts if each.failure is not None]:
            problem = f"{len(failures)} of {len(attempts)} refits failed, the first with: "
            if len(refitted) < 2:
                raise RuntimeError(problem + failures[0])
            report(notes, problem + failures[0])
        n_patients = np.array([count_patients(rows, each) for each in members])
        smaller = np.minimum(n_patients, n_patients[0])
        return replace(
            means,
            margin=_margin(refitted, n_patients, confidence),
            difference_margin=_margin(refitted - refitted[:, :1], smaller, confidence),
            bands=f"Pointwise {100 * confidence:g}% bands from {len(refitted)} resamples of "
            "subjects. The model was refitted to each, so they include the error of its fit.",
        )


@dataclass(frozen=True, eq=False)
class _Resampler:
    outcome: Outcome
    patients: Floats
    members: list[Integers]

    def multiples(self, seed: int) -> Floats:
        """The factor on each row's weight when patients are drawn with replacement."""
        rng, drawn = np.random.default_rng(seed), np.zeros(len(self.patients))
        for pool in self._pools:
            counts = self.patients[pool]
            drawn[pool] = rng.multinomial(max(round(counts.sum()), 1), counts / counts.sum())
        return (drawn / self.patients)[self.outcome.subject]

    def resample(self, multiples: Floats) -> tuple[Integers, Outcome]:
        """Copies keep their subject, so none lands on both sides of the model's own splits."""
        if (self.patients == 1).all():
            drawn = np.repeat(np.arange(len(multiples)), multiples.astype(np.intp))
            return drawn, self.outcome[drawn]
        drawn = np.flatnonzero(multiples)
        outcome, factor = self.outcome[drawn], multiples[drawn]
        return drawn, replace(outcome, weight=outcome.weight * factor, count=outcome.count * factor)

    @cached_property
    def _pools(self) -> list[Integers]:
        """Subjects are drawn within their group, so none empties, unless some span groups."""
        pools = [np.unique(self.outcome.subject[each]) for each in self.members if len(each)]
        apart = sum(map(len, pools)) == len(self.patients)
        return pools if apart else [np.arange(len(self.patients))]


def _refit(
    recipe: Any,
    training: Any,
    tables: list[Any],
    resampler: _Resampler,
    estimand: Estimand,
    measure: Measure,
    seed: int,
) -> Floats:
    """Each scenario's estimates under a fit to one resample."""
    multiples = resampler.multiples(seed)
    drawn, outcome = resampler.resample(multiples)
    fitted = fit_model(seeded(recipe, seed), take(training, drawn), outcome)
    estimates = np.full((len(tables), len(measure.points)), np.nan)
    for index, (table, members) in enumerate(zip(tables, resampler.members, strict=True)):
        weight = (resampler.outcome.weight * multiples)[members]
        if len(present := np.flatnonzero(weight)):
            distribution = estimand(as_distribution(fitted, take(table, present)))
            reading = measure.within(distribution).read(distribution, weight[present])
            estimates[index] = reading.estimate
    return estimates


def _margin(refitted: Floats, n_patients: Floats, confidence: float) -> Floats:
    """Half of each band. Student's t widens it for a small group, and for few resamples."""
    error = np.ma.masked_invalid(refitted).std(axis=0, ddof=1).filled(np.nan)
    n = n_patients[:, None]
    freedom = np.where(n > 1, n - 1, np.nan)
    critical = t.ppf((1 + confidence) / 2, np.minimum(freedom, len(refitted) - 1))
    return np.asarray(critical * np.sqrt(n / freedom) * error)

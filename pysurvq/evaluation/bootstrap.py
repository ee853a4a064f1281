"""Resampling subjects by reweighting their rows, the same way for every model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq._utils.workers import run_jobs
from pysurvq.data.outcomes import Outcome
from pysurvq.evaluation.design import Design
from pysurvq.evaluation.scorecard import Scorecard, Scores, Weights, concatenate
from pysurvq.nonparametric.censoring import censoring_curve

# Fixed, so that neither the draws nor the shapes of the products depend on the workers.
_RESAMPLES_PER_JOB = 125


def bootstrap(
    cards: Mapping[str, Scorecard],
    outcome: Outcome,
    subjects: Integers,
    design: Design,
    n_resamples: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> dict[str, Scores]:
    """Each model's scores: first for the rows as they are, then for each resample."""
    sizes = np.diff([*range(0, n_resamples, _RESAMPLES_PER_JOB), n_resamples])
    jobs = (
        partial(_resample, cards, outcome, subjects, design, size, stream)
        for size, stream in zip(sizes, rng.spawn(len(sizes)), strict=True)
    )
    batches = [{name: card.scores() for name, card in cards.items()}]
    batches += [batch for job in run_jobs(jobs, n_jobs) for batch in job]
    return {name: concatenate([batch[name] for batch in batches]) for name in cards}


def percentile_interval(values: Floats, confidence: float) -> tuple[float, float, float]:
    """`values` holds the estimate and then its resamples, of which some may be undefined."""
    resampled = values[1:][~np.isnan(values[1:])]
    if len(resampled) < 2 or np.isnan(values[0]):
        return values[0], np.nan, np.nan
    # NumPy's default interpolation would make the interval too narrow when resamples are few.
    ends = [(1 - confidence) / 2, (1 + confidence) / 2]
    lower, upper = np.quantile(resampled, ends, method="weibull")
    return values[0], lower, upper


def _resample(
    cards: Mapping[str, Scorecard],
    outcome: Outcome,
    subjects: Integers,
    design: Design,
    n_resamples: int,
    rng: np.random.Generator,
) -> list[dict[str, Scores]]:
    n_subjects = subjects.max() + 1

    def draw() -> Weights:
        copies = np.bincount(rng.integers(n_subjects, size=n_subjects), minlength=n_subjects)
        resample = replace(outcome, weight=outcome.weight * copies[subjects])
        return Weights.of(resample, censoring_curve(resample), design)

    batches = []
    for chunk in row_chunks(n_resamples, len(outcome)):
        weights = Weights.stack([draw() for _ in range(n_resamples)[chunk]])
        batches.append({name: card.scores(weights) for name, card in cards.items()})
    return batches

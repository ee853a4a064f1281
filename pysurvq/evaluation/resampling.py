"""Splits into training and test rows, and fitting one model to one split."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import as_generator, check_count, check_number
from pysurvq.adapters import as_distribution, fit_model, seeded
from pysurvq.data.outcomes import surv
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution
from pysurvq.evaluation.sample import Sample, as_table, take


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's distribution for the test rows of one split."""

    distribution: Distribution
    fit_seconds: float


@dataclass(frozen=True, eq=False)
class Resampling:
    """Splits that balance events and keep subjects whole, with a seed for the fits of each.

    `y`, `sample_weight`, `groups` and the positions in `splits` refer to all the rows given. A
    row of weight 0 is in no split, and times of zero have been replaced once for all splits.
    """

    sample: Sample
    y: NDArray[np.void]
    sample_weight: Floats | None
    groups: Integers | None
    splits: list[tuple[Integers, Integers]]
    seeds: list[int]
    description: str

    @classmethod
    def draw(
        cls,
        y: Any,
        *,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        n_folds: int = 5,
        n_repeats: int = 1,
        test_size: float | None = None,
        random_state: Any = None,
    ) -> Self:
        sample, rng = Sample.of(y, sample_weight, groups), as_generator(random_state)
        if not sample.outcome.event.any():
            raise ValueError("There are no events to fit to. Check that events are coded 1.")
        n_repeats = check_count(n_repeats, "n_repeats")
        if test_size is None:
            n_folds = check_count(n_folds, "n_folds", minimum=2)
            tests = [test for _ in range(n_repeats) for test in _folds(sample, n_folds, rng)]
            description = f"{n_folds} folds" + (f", repeated {n_repeats} times" * (n_repeats > 1))
        else:
            share = check_number(test_size, "test_size", positive=True, below=1)
            tests = [_held_out(sample, share, rng) for _ in range(n_repeats)]
            description = f"{n_repeats} random split(s) that test {100 * share:g}%"

        def spread(values: NDArray[Any], fill: float) -> NDArray[Any]:
            given = np.full(sample.n_given, fill, dtype=values.dtype)
            given[sample.positions] = values
            return given

        outcome = sample.outcome
        return cls(
            sample,
            surv(spread(outcome.time, outcome.time.max()), spread(outcome.event, 0)),
            None if (outcome.weight == 1).all() else spread(outcome.weight, 0),
            None if groups is None else spread(sample.subjects, 0),
            [(sample.positions[~test], sample.positions[test]) for test in tests],
            rng.integers(2**31 - 1, size=len(tests)).tolist(),
            description,
        )

    def job(self, model: Any, split: int, X: Any) -> Callable[[], Prediction]:
        """A job that fits a copy of `model` to one split. `X` has a row for each row of `y`."""
        return partial(self._predict, model, split, as_table(X, "X", len(self.y)))

    def fit(self, model: Any, X: Any, rows: Integers, seed: int) -> Any:
        weight = None if self.sample_weight is None else self.sample_weight[rows]
        groups = None if self.groups is None else self.groups[rows]
        return fit_model(seeded(model, seed), take(X, rows), self.y[rows], weight, groups)

    def in_sample(self, rows: Integers) -> Integers:
        """From positions among the rows given to positions in `sample`."""
        return np.searchsorted(self.sample.positions, rows)

    def interval(self, values: Floats, confidence: float) -> tuple[float, float, float]:
        """The mean of a score over splits, with Nadeau and Bengio's corrected t interval.

        Training sets overlap, so the variance of the mean falls no lower than that of one split
        times the ratio of test rows to training rows. Splits without a value are left out.
        """
        known = values[~np.isnan(values)]
        if len(known) < 2:
            return (known[0] if len(known) else np.nan), np.nan, np.nan
        overlap = np.mean([len(test) / len(train) for train, test in self.splits])
        error = known.std(ddof=1) * np.sqrt(1 / len(known) + overlap)
        margin = stdtrit(len(known) - 1, (1 + confidence) / 2) * error
        return known.mean(), known.mean() - margin, known.mean() + margin

    def _predict(self, model: Any, split: int, X: Any) -> Prediction:
        train, test = self.splits[split]
        start = perf_counter()
        fitted = self.fit(model, X, train, self.seeds[split])
        seconds = perf_counter() - start
        return Prediction(predict_held_out(fitted, X, train, test), seconds)


def predict_held_out(model: Any, X: Any, train: Integers, test: Integers) -> Distribution:
    """Predict the test rows, even if the model refuses a level that its training rows lacked."""
    try:
        return as_distribution(model, take(X, test))
    except ValueError:
        return as_distribution(model, _known_levels(X, train, test))


def _known_levels(X: Any, train: Integers, test: Integers) -> Any:
    """The test rows, with any level that the training rows lack replaced by their commonest."""
    if isinstance(X, np.ndarray):
        is_text = X.dtype.kind in "OUS"
        return _known_levels(pd.DataFrame(X), train, test).to_numpy() if is_text else X[test]
    rows = X.iloc[test].copy()
    for position, dtype in enumerate(X.dtypes):
        if dtype.kind != "O":
            continue
        seen, column = X.iloc[train, position], rows.iloc[:, position]
        if pd.api.types.infer_dtype(seen) not in ("categorical", "string", "bytes"):
            continue
        unseen = (column.notna() & ~column.isin(seen.unique())).to_numpy()
        if unseen.any():
            rows.iloc[unseen, position] = seen.value_counts().idxmax()
            warnings.warn(
                f"A rare level of {X.columns[position]!r} was absent from the training rows of a "
                "split. Its test rows were predicted as if they had the commonest level.",
                stacklevel=2,
            )
    return rows


def _folds(sample: Sample, n_folds: int, rng: np.random.Generator) -> list[Booleans]:
    if n_folds > sample.n_subjects:
        raise ValueError(
            f"`n_folds` is {n_folds}, but there are only {sample.n_subjects} subject(s) to split."
        )
    folds = assign_folds(sample.outcome.event, sample.subjects, n_folds, rng)
    return [folds == fold for fold in range(n_folds)]


def _held_out(sample: Sample, share: float, rng: np.random.Generator) -> Booleans:
    n_subjects = sample.n_subjects
    n_test = round(share * n_subjects)
    if not 0 < n_test < n_subjects:
        raise ValueError(
            f"`test_size` is {share:g}, which leaves the test or the training set without any of "
            f"the {n_subjects} subject(s)."
        )
    # With a fold per subject, folds number the subjects by their events: take even steps there.
    places = assign_folds(sample.outcome.event, sample.subjects, n_subjects, rng)
    return (places * n_test + rng.integers(n_subjects)) % n_subjects < n_test

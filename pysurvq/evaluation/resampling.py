"""Splits into training and test rows, and fitting one model to one split."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Integers
from pysurvq._utils.checks import as_generator, check_count, check_number
from pysurvq._utils.workers import run_jobs
from pysurvq.adapters import as_distribution, fit_model, seeded
from pysurvq.analysis.attempts import Attempt, attempt
from pysurvq.analysis.rows import Rows, as_table, take
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Kind, Outcome
from pysurvq.data.patients import patient_rows
from pysurvq.data.ranges import ExtrapolationWarning
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution
from pysurvq.evaluation.held_out import HeldOut, Key
from pysurvq.evaluation.scope import Request
from pysurvq.evaluation.uncertainty import Uncertainty
from pysurvq.metrics.observed import scored_events

_DEFAULT_FOLDS = 5
# By default, a fold with this many patients, and events of each cause, is the only one tested. The
# other four would cost four times as much again, to halve errors that are already near 1%.
_AMPLE_PATIENTS, _AMPLE_EVENTS = 15_000, 3000


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's prediction for the test rows of one split.

    Attributes
    ----------
    distribution : Distribution
        With a row for each test row, in their order.
    fit_seconds : float
        How long the fit took.
    """

    distribution: Distribution
    fit_seconds: float


Entry = Callable[[], Prediction] | Prediction | Exception


@dataclass(frozen=True, eq=False)
class Resampling:
    """Splits that balance events and keep subjects whole. Make them with `Resampling.draw`.

    A row whose weight counts many patients is cut into pieces, which may go to different folds. A
    row of weight 0 is in no split.

    Attributes
    ----------
    rows : Rows
        The data as given.
    outcome : Outcome
        With a row for each piece. Copies of a row share a subject.
    source : array of int
        Each piece's position among the rows of positive weight.
    tables : list
        The covariates, with a row for each piece.
    tested : list of arrays of bool
        For each split, which pieces it tests.
    seeds : list of int
        For each split, the seed of its fits.
    description : str
        The splits, in words.
    """

    rows: Rows
    outcome: Outcome
    source: Integers
    tables: list[Any]
    tested: list[Booleans]
    seeds: list[int]
    description: str

    @classmethod
    def draw(
        cls,
        y: Any,
        *,
        covariates: Iterable[Any] = (),
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        weight_type: str | None = None,
        n_folds: int | None = None,
        n_repeats: int = 1,
        test_size: float | None = None,
        random_state: Any = None,
    ) -> "Resampling":
        """Draw the splits.

        Parameters
        ----------
        y : structured array
            The outcomes, from `pysurvq.surv`.
        covariates : list of tables, optional
            What the models see. Copies of a row are known by these, and censoring may depend on
            them.
        sample_weight, groups, weight_type, n_folds, n_repeats, test_size, random_state : optional
            As in `compare_models`.

        Returns
        -------
        Resampling
            The splits, with a seed for the fits of each.
        """
        rows = Rows.of(None, y, sample_weight, groups, weight_type, takes=tuple(Kind))
        return draw_plan(rows, covariates, n_folds, n_repeats, test_size, random_state)

    @cached_property
    def splits(self) -> list[tuple[Integers, Integers]]:
        """The positions of each split's training and test pieces among the rows given."""
        positions = self.rows.positions[self.source]
        return [(positions[~test], positions[test]) for test in self.tested]

    def training(self, split: int) -> Outcome:
        """Give the outcome that a split's models are fitted to.

        Parameters
        ----------
        split : int
            The split's position, from 0.

        Returns
        -------
        Outcome
            With a row, and its weight, for each training position in `splits`.
        """
        return self.outcome[~self.tested[split]]

    def job(self, model: Any, split: int, X: Any) -> Callable[[], Prediction]:
        """Prepare to fit a copy of a model to one split.

        Parameters
        ----------
        model : estimator or function
            As in `compare_models`.
        split : int
            The split's position, from 0.
        X : DataFrame or array
            With a row for each row of `y`.

        Returns
        -------
        callable
            A job for `compare_jobs`.
        """
        table, model = as_table(X, "X", self.rows.n_given), seeded(model, self.seeds[split])
        return partial(
            _fit_and_predict, model, table, self.outcome, self.tested[split], *self.splits[split]
        )


def draw_plan(
    rows: Rows,
    covariates: Iterable[Any],
    n_folds: int | None,
    n_repeats: int,
    test_size: float | None,
    random_state: Any,
) -> Resampling:
    given = {id(table): table for table in covariates if table is not None}.values()
    if not rows.outcome.event.any():
        raise ValueError("There are no events to fit to. Check that events are coded 1.")
    kept = [rows.keep(as_table(table, "X", rows.n_given), "X") for table in given]
    outcome, source = patient_rows([as_frame(table) for table in kept], rows.outcome)
    rng = as_generator(random_state)
    tested, description = _draw_tests(outcome, n_folds, n_repeats, test_size, rng)
    tables = kept if len(source) == len(rows) else [take(table, source) for table in kept]
    seeds = rng.integers(2**31 - 1, size=len(tested)).tolist()
    return Resampling(rows, outcome, source, tables, tested, seeds, description)


def request_for(plan: Resampling, **settings: Any) -> Request:
    """The settings of a comparison or a search, checked before any model is fitted."""
    request = Request.checked(**settings)
    scored_events(plan.outcome, request.cause)
    return request.for_rows(plan.rows.positions[plan.source], plan.rows.n_given)


def fit_all(
    jobs: Mapping[str, Sequence[Entry]], plan: Resampling, n_jobs: int | None
) -> tuple[dict[Key, Attempt], HeldOut]:
    """Run each model's job for each split: the attempts, and the predictions of those that work."""
    if any(len(entries) != len(plan.tested) for entries in jobs.values()):
        raise ValueError(f"Each model needs an entry for each of the {len(plan.tested)} splits.")
    flat = {(name, split): job for name in jobs for split, job in enumerate(jobs[name])}
    pending = {key: partial(attempt, job) for key, job in flat.items() if callable(job)}
    done = dict(zip(pending, run_jobs(pending.values(), n_jobs), strict=True))
    fits = {
        key: Attempt(job) if isinstance(job, Prediction) else done.get(key) or attempt(job)
        for key, job in flat.items()
    }
    splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in plan.tested]
    predicted = {key: fit.value.distribution for key, fit in fits.items() if fit.failure is None}
    return fits, HeldOut(plan.outcome, plan.tables, splits, predicted)


def uncertainty_of(plan: Resampling, confidence: float) -> Uncertainty:
    overlap = np.mean([len(test) / len(train) for train, test in plan.splits])
    return Uncertainty(confidence, len(plan.splits), float(overlap))


def _fit_and_predict(
    model: Any, X: Any, outcome: Outcome, tested: Booleans, train: Integers, test: Integers
) -> Prediction:
    start = perf_counter()
    fitted = fit_model(model, take(X, train), outcome[~tested])
    seconds = perf_counter() - start
    with warnings.catch_warnings():
        # The most extreme rows of a cohort always lie outside the training range of some split.
        warnings.simplefilter("ignore", ExtrapolationWarning)
        try:
            return Prediction(as_distribution(fitted, take(X, test)), seconds)
        except ValueError:
            return Prediction(as_distribution(fitted, _known_levels(X, train, test)), seconds)


def _known_levels(X: Any, train: Integers, test: Integers) -> Any:
    """The test rows, with any level that the training rows lack replaced by their commonest."""
    if isinstance(X, np.ndarray):
        is_text = X.dtype.kind in "OUS"
        return _known_levels(pd.DataFrame(X), train, test).to_numpy() if is_text else X[test]
    rows = X.iloc[test].copy()
    for position, dtype in enumerate(X.dtypes):
        seen, column = X.iloc[train, position], rows.iloc[:, position]
        is_category = isinstance(dtype, pd.CategoricalDtype)
        if dtype.kind in "biufmM" or not (is_category or _is_text(seen)):
            continue
        unseen = (column.notna() & ~column.isin(seen.unique())).to_numpy(dtype=bool)
        if unseen.any():
            rows.iloc[unseen, position] = seen.value_counts().idxmax()
            warnings.warn(
                f"A rare level of {X.columns[position]!r} was absent from the training rows of a "
                "split. Its test rows were predicted as if they had the commonest level.",
                stacklevel=2,
            )
    return rows


def _is_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column.dropna().astype(object)) in ("string", "bytes")


def _draw_tests(
    outcome: Outcome,
    n_folds: int | None,
    n_repeats: int,
    test_size: float | None,
    rng: np.random.Generator,
) -> tuple[list[Booleans], str]:
    n_repeats = check_count(n_repeats, "n_repeats")
    if test_size is not None:
        share = check_number(test_size, "test_size", positive=True, below=1)
        tests = [_random_test(outcome, share, rng) for _ in range(n_repeats)]
        return tests, f"{n_repeats} random split(s) that test {100 * share:g}%"
    count = check_count(_DEFAULT_FOLDS if n_folds is None else n_folds, "n_folds", minimum=2)
    tests = [test for _ in range(n_repeats) for test in _folds(outcome, count, rng)]
    if n_folds is None and n_repeats == 1 and _is_ample(outcome[tests[0]], outcome.causes):
        return tests[:1], f"1 of {count} folds, which is ample (`n_folds` asks for all)"
    return tests, f"{count} folds" + (f", repeated {n_repeats} times" * (n_repeats > 1))


def _is_ample(fold: Outcome, causes: list[Any]) -> bool:
    events = [fold.event & (fold.cause == cause) for cause in causes] or [fold.event]
    fewest = min(fold[each].n_patients for each in events)
    return fold.n_patients >= _AMPLE_PATIENTS and fewest >= _AMPLE_EVENTS


def _balanced(outcome: Outcome, n_folds: int, rng: np.random.Generator) -> Integers:
    """Folds that share out the events of each cause."""
    kind: Any = outcome.event
    if outcome.cause is not None:
        kind = kind * (1 + np.unique(outcome.cause, return_inverse=True)[1])
    return assign_folds(kind, outcome.subject, n_folds, rng)


def _folds(outcome: Outcome, n_folds: int, rng: np.random.Generator) -> list[Booleans]:
    if n_folds > outcome.n_subjects:
        raise ValueError(
            f"`n_folds` is {n_folds}, but there are only {outcome.n_subjects} subject(s) to split."
        )
    folds = _balanced(outcome, n_folds, rng)
    return [folds == fold for fold in range(n_folds)]


def _random_test(outcome: Outcome, share: float, rng: np.random.Generator) -> Booleans:
    n_subjects = outcome.n_subjects
    n_test = round(share * n_subjects)
    if not 0 < n_test < n_subjects:
        raise ValueError(
            f"`test_size` is {share:g}, which leaves the test or the training set without any of "
            f"the {n_subjects} subject(s)."
        )
    # With a fold per subject, folds number the subjects by their events: take even steps there.
    rank = _balanced(outcome, n_subjects, rng)
    return (rank * n_test + rng.integers(n_subjects)) % n_subjects < n_test

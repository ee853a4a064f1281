"""The checked training data that every model is handed."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.data.covariates import Encoding
from pysurvq.data.frames import as_frame
from pysurvq.data.leakage import check_leakage
from pysurvq.data.outcomes import Outcome
from pysurvq.data.patients import canonical_rows

MIN_ROWS = 10
MIN_EVENTS = 3


@dataclass(frozen=True)
class Cohort:
    """Checked training data with no row of weight 0.

    Parameters
    ----------
    matrix : (n, p) array
        The coded covariates. It is the model's own to change.
    outcome : Outcome
        Each row's time, event, weight and subject, with its entry and cause if there are any.
    """

    matrix: Floats
    outcome: Outcome

    def canonical(self) -> Self:
        """Rewrite the rows in the one form that all ways of writing these data share.

        Intervals that only split follow-up are joined, counts become rows of their own, and copies
        of a patient become one row of greater weight. The rows are then sorted by time, in an
        order that depends on neither units nor the order of rows, columns or levels.

        Returns
        -------
        Cohort
            The same risk sets and likelihood, with the subjects numbered from 0.
        """
        matrix, outcome = canonical_rows(self.matrix, self.outcome)
        _check_size(outcome, copies=" once copies are set aside")
        return replace(self, matrix=matrix, outcome=outcome)


def check_cohort(
    X: Any,
    outcome: Outcome,
    *,
    every_level: bool = False,
    impute: bool = False,
    strata: Collection[Any] = (),
) -> tuple[Encoding, Cohort]:
    """Learn the coding of `X` from the rows of positive weight, if they are enough for a fit."""
    frame = as_frame(X)
    if len(frame) != len(outcome):
        raise ValueError(f"`X` has {len(frame)} rows but `y` has {len(outcome)}.")
    outcome, kept = outcome.without_zero_weights()
    frame = frame if kept.all() else frame[kept]
    _check_size(outcome)
    encoding = Encoding.learn(
        frame, every_level=every_level, impute=impute, outcome=outcome, strata=strata
    )
    matrix = encoding.transform(frame)
    check_leakage(matrix, encoding.columns, outcome)
    return encoding, Cohort(matrix, outcome)


def _check_size(outcome: Outcome, copies: str = "") -> None:
    count = np.maximum(outcome.count, 1)
    if (n_rows := int(count.sum())) < MIN_ROWS:
        raise ValueError(
            f"A fit needs at least {MIN_ROWS} rows, but has {n_rows} sample(s){copies}."
        )
    if (n_events := int(count @ outcome.event)) < MIN_EVENTS:
        raise ValueError(
            f"A fit needs at least {MIN_EVENTS} events, but has {n_events or 'no'} "
            f"event(s){copies}. Check that events are coded 1 and censoring 0."
        )
    for cause in outcome.causes:
        if (n_events := int(count @ outcome.of_cause(cause).event)) < MIN_EVENTS:
            raise ValueError(
                f"A fit needs at least {MIN_EVENTS} events of each cause, but {cause!r} has "
                f"{n_events}{copies}. Merge it with another cause."
            )
    if outcome.n_patients < 2:
        raise ValueError(
            "Every row belongs to the same subject (`groups`, or `cluster()` in R), so none can "
            "be held out. Give each subject a label of their own, or leave the labels out."
        )

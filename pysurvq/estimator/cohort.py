"""The checked training data that every model is handed."""

from dataclasses import dataclass
from typing import Any

from pysurvq._utils.arrays import Floats
from pysurvq.data.covariates import Encoding, as_frame
from pysurvq.data.leakage import check_leakage
from pysurvq.data.outcomes import Outcome

MIN_ROWS = 10
MIN_EVENTS = 3


@dataclass(frozen=True)
class Cohort:
    """Checked training data with no row of weight 0. The matrix is the model's own to change."""

    matrix: Floats
    outcome: Outcome


def check_cohort(X: Any, outcome: Outcome) -> tuple[Encoding, Cohort]:
    frame = as_frame(X)
    if len(frame) != len(outcome):
        raise ValueError(f"`X` has {len(frame)} rows but `y` has {len(outcome)}.")
    outcome, kept = outcome.without_zero_weights()
    frame = frame if kept.all() else frame[kept]
    if len(outcome) < MIN_ROWS:
        raise ValueError(f"A fit needs at least {MIN_ROWS} rows, but has {len(outcome)} sample(s).")
    if (n_events := int(outcome.event.sum())) < MIN_EVENTS:
        raise ValueError(
            f"A fit needs at least {MIN_EVENTS} events, but has {n_events or 'no'} event(s). "
            "Check that events are coded 1 and censoring 0."
        )
    if outcome.n_subjects < 2:
        raise ValueError(
            "Every row belongs to the same subject (`groups`, or `cluster()` in R), so none can "
            "be held out. Give each subject a label of their own, or leave the labels out."
        )
    encoding = Encoding.learn(frame)
    matrix = encoding.transform(frame)
    check_leakage(matrix, encoding.columns, outcome)
    return encoding, Cohort(matrix, outcome)

"""A fitted model's trees beside their patients: those of training, or new ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_count, check_same_index, check_times
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.data.patients import patient_rows
from pysurvq.estimator import Cohort
from pysurvq.nsotree.report import Report
from pysurvq.nsotree.summaries import MAX_CURVE_DEPTH, DescribedRows, Summaries
from pysurvq.nsotree.text import tree_text, with_notes
from pysurvq.nsotree.wording import Wording

if TYPE_CHECKING:
    from pysurvq.nsotree.model import NSOTree


def report_of(
    model: "NSOTree",
    X: Any = None,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    *,
    cause: Any = None,
    exact_times: Sequence[float] = (),
) -> Report:
    """One cause's tree, with the training rows or with new ones."""
    own, (cause, *_) = model._of_cause(cause), _causes_meant(model, cause)
    is_training = all(part is None for part in (X, y, sample_weight, groups))
    summaries = own.summaries_
    if not is_training:
        cohort = _new_rows(model, X, y, sample_weight, groups)
        summaries = summarise(own, cohort, cause, summaries.round_times, exact_times)
    return Report(
        Wording(own.tree_, model.encoding_),
        summaries,
        is_training,
        own.extent_,
        own.baselines_,
        own.strata_.names,
        model.start_time_,
        cause,
        own.agreement_,
        model.encoding_.imputation_note(),
    )


def summarise(
    model: "NSOTree", cohort: Cohort, cause: Any, times: Floats, exact_times: Sequence[float] = ()
) -> Summaries:
    matrix, outcome = cohort.matrix, cohort.outcome
    # Comparing within a stratum needs no baseline, so a new stratum is as good as a known one.
    stratum = model.strata_.codes(matrix)
    patients = DescribedRows(
        outcome, stratum, cause, model.start_time_, times, np.append(times, exact_times)
    )
    cuts = model.extent_.group_cuts if model.extent_ else np.empty(0)
    return patients.summarise(model.tree_, *model._follow(matrix), cuts)


def table_by_cause(
    model: "NSOTree", cause: Any, make: Callable[[Any], pd.DataFrame]
) -> pd.DataFrame:
    tables = {label: make(label) for label in _causes_meant(model, cause)}
    if None in tables:
        return tables[None]
    return pd.concat(tables, names=["cause"]).reset_index("cause").reset_index(drop=True)


def as_text(model: "NSOTree", depth: Any, times: Any, cause: Any, strata: Sequence[str]) -> str:
    reports = [report_of(model, cause=label) for label in _causes_meant(model, cause)]
    depth = None if depth is None else check_count(depth, "depth", 0)
    if times is not None:
        times = check_times(times)
        if model.causes_ or not len(times) or (times < model.start_time_).any():
            raise ValueError(
                "`times` are those of the table of survival, so they need a fit with one kind "
                f"of event, and must not lie before its start at {model.start_time_:g}."
            )
    if len(strata) and not model.causes_:
        labels = [strata[round(code) - 1] for code in model.strata_.values[:, 0]]
        reports = [replace(reports[0], strata=labels)]
    return with_notes(reports, [tree_text(report, depth, times) for report in reports])


def as_patients(cohort: Cohort) -> Cohort:
    """The same rows, in which the copies of a patient are one subject."""
    outcome, rows = patient_rows([pd.DataFrame(cohort.matrix)], cohort.outcome)
    return Cohort(cohort.matrix[rows], outcome)


def check_curve_depth(depth: Any, *, least: int) -> int:
    if (depth := check_count(depth, "depth", least)) > MAX_CURVE_DEPTH:
        raise ValueError(
            f"`depth` is {depth}, but curves go down to {MAX_CURVE_DEPTH} levels. "
            "Use rules() to read the deeper ones."
        )
    return depth


def _causes_meant(model: "NSOTree", cause: Any) -> list[Any]:
    """The labels that `cause` stands for, or None alone if there is one kind of event."""
    check_is_fitted(model)
    if cause is None and model.causes_:
        return model.causes_
    meant = model._of_cause(cause)
    return [label for label, own in model.cause_models_.items() if own is meant] or [None]


def _new_rows(model: "NSOTree", X: Any, y: Any, sample_weight: Any, groups: Any) -> Cohort:
    if X is None or y is None:
        raise ValueError("Give both `X` and `y` to describe new data, or neither for training.")
    check_same_index(X=X, sample_weight=sample_weight, groups=groups)
    takes = model._takes if model.causes_ else (Kind.ENTRY,)
    user = "A tree fitted to one kind of event"
    outcome = as_outcome(y, sample_weight, groups, model.weight_type, takes=takes, user=user)
    if model.causes_ and outcome.cause is None:
        raise ValueError("This fit has competing risks, so `y` must give each event's cause.")
    if len(matrix := model._matrix(X)) != len(outcome):
        raise ValueError(f"`X` has {len(matrix)} rows but `y` has {len(outcome)}.")
    outcome, kept = outcome.without_zero_weights()
    cohort = Cohort(matrix[kept], outcome)
    return as_patients(cohort) if len(outcome) else cohort

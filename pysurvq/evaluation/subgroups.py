"""The same measures within subgroups of the rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pysurvq.analysis.attempts import attempt
from pysurvq.analysis.rows import Rows
from pysurvq.evaluation.assessment import assess
from pysurvq.evaluation.held_out import HeldOut
from pysurvq.evaluation.results import Validation
from pysurvq.evaluation.scope import Request, Scope
from pysurvq.evaluation.uncertainty import Uncertainty

_MOST_SUBGROUPS = 50


def subgroup_labels(by: Any, rows: Rows) -> pd.Series | None:
    """Each kept row's label, from a column of `X` or from a label for each row given."""
    if by is None:
        return None
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        by = by.iloc[:, 0]
    if np.ndim(by) > 1:
        raise ValueError("`by` must be the name of one column of `X`, or one label for each row.")
    if np.ndim(by) == 0:
        values = rows.frame.iloc[:, rows.position(by, "by")]
    else:
        values = rows.keep(by if isinstance(by, pd.Series) else pd.Series(by), "by")
    labels = pd.Categorical(values).remove_unused_categories()
    if len(labels.categories) > _MOST_SUBGROUPS:
        raise ValueError(
            f"`by` has {len(labels.categories)} distinct values. Cut it into at most "
            f"{_MOST_SUBGROUPS} subgroups."
        )
    return pd.Series(labels, name=values.name)


def assess_subgroups(
    labels: pd.Series | None,
    held_out: HeldOut,
    request: Request,
    scope: Scope,
    uncertainty: Uncertainty,
    notes: list[str],
    n_jobs: int | None,
) -> dict[Any, Validation]:
    """Each subgroup is scored as a cohort of its own, at the times of the whole cohort."""
    if labels is None:
        return {}
    if n_missing := int(labels.isna().sum()):
        notes.append(f"{n_missing} row(s) have no value of `by`, and are in no subgroup.")
    request = replace(request, taus=scope.taus, horizon=scope.horizon, time=scope.time)
    results, named = {}, f"{labels.name} = " if isinstance(labels.name, str) else ""
    for code, label in enumerate(labels.cat.categories.tolist()):
        inside, own_notes = labels.cat.codes.to_numpy() == code, list[str]()
        part = held_out.among(inside)
        own_request = request.for_rows(np.flatnonzero(inside), len(inside))
        # Its warnings are in its notes too, which the report lists under its label.
        done = attempt(partial(assess, part, own_request, uncertainty, own_notes, n_jobs))
        if done.failure is not None:
            notes.append(f"Subgroup {label!r} could not be scored: {done.failure}")
            continue
        size = "{n} subjects with {n_events} events".format(**done.value.fields)
        results[label] = Validation(
            title=f"Subgroup {named}{label}: {size}",
            models=list(done.value.records),
            failures=pd.DataFrame(columns=["model", "message"], dtype=str),
            notes=own_notes,
            **done.value.fields,
        )
    return results

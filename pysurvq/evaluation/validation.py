"""Scoring fitted models on new data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import as_generator, check_count
from pysurvq.adapters import is_training_data
from pysurvq.analysis.attempts import Attempt, Survivors
from pysurvq.analysis.censoring import model_inputs
from pysurvq.analysis.models import check_units, covariates_by_model, named_models
from pysurvq.analysis.rows import Rows
from pysurvq.data.outcomes import Kind
from pysurvq.evaluation.assessment import assess, describe
from pysurvq.evaluation.held_out import HeldOut
from pysurvq.evaluation.null_model import null_name
from pysurvq.evaluation.results import Validation
from pysurvq.evaluation.scope import Request
from pysurvq.evaluation.subgroups import assess_subgroups, subgroup_labels
from pysurvq.evaluation.uncertainty import Uncertainty
from pysurvq.metrics.observed import has_curves


def validate_models(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    covariates: Mapping[str, Any] | None = None,
    cause: Any = None,
    by: Any = None,
    taus: ArrayLike | None = None,
    horizon: float | None = None,
    time: float | None = None,
    thresholds: ArrayLike | None = None,
    censoring: Any = "covariates",
    n_bootstrap: int | None = None,
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Validation:
    """Measure the discrimination, calibration, accuracy and usefulness of fitted models.

    The data's own Kaplan-Meier curve is added as the null model. A model that fails is listed, and
    the others are kept.

    Parameters
    ----------
    models : model or dict of models
        By name, anything that `as_distribution` takes, or risks from `predicted_risks`.
    X : DataFrame, array or None
        Covariates of rows that the models were not fitted to. None if no model needs any.
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, each row is scored from its own
        entry, and `horizon` and `time` count from there.
    sample_weight : array-like, optional
        A weight for each row. A row of weight 0 is dropped.
    groups : array-like, optional
        A label for each row's subject, whose rows count as one in splits and intervals.
    weight_type : {"frequency", "sampling"}, optional
        Whether weights count patients. By default whole numbers do, and others do not.
    covariates : dict, optional
        By model name, its own columns of `X`, or its own matrix or data frame.
    cause : optional
        With competing risks, the label of the cause to score.
    by : str or array-like, optional
        A column of `X`, or a label for each row. Every measure is repeated in each subgroup.
    taus : array-like, optional
        The quantile levels to score. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for one
        cause, low levels that its incidence reaches.
    horizon : float, optional
        The time at which scores over follow-up stop. By default it is when fewer than a fifth
        would remain uncensored, or else the end of follow-up.
    time : float, optional
        The time at which predicted risks are judged. The default is the median time to the event,
        or earlier if follow-up thins out before then.
    thresholds : array-like, optional
        The risks at which net benefit is computed. The default is every whole percent.
    censoring : {"covariates", "kaplan-meier"} or table, default "covariates"
        What the censoring weights may depend on: the models' covariates, nothing, or the columns
        of a table with a row for each row of `y`.
    n_bootstrap : int, optional
        By default, intervals come from each subject's influence on the scores, with no
        resampling. A number asks for bootstrap-t intervals from that many resamples, and 0 for
        no intervals.
    confidence : float, default 0.95
        The level of the intervals.
    random_state : int or Generator, optional
        The seed of the resamples.
    n_jobs : int, optional
        The number of worker processes, or -1 for one per core. The result is the same.

    Returns
    -------
    Validation
        Tidy tables, which print as a report.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=400, random_state=0)
    >>> result = validate_models({"truth": cohort.truth}, None, cohort.y)
    >>> result.summary()["model"].tolist()
    ['truth', 'Kaplan-Meier']
    """
    named = named_models(models)
    rows = Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))
    tables = covariates_by_model(named, rows.X, covariates, rows.n_given)
    request = Request.checked(
        taus=taus,
        horizon=horizon,
        time=time,
        thresholds=thresholds,
        confidence=confidence,
        cause=cause,
        censoring=censoring,
    ).for_rows(rows.positions, rows.n_given)
    count = None if n_bootstrap is None else check_count(n_bootstrap, "n_bootstrap", minimum=0)
    seed = int(as_generator(random_state).integers(2**31 - 1))
    uncertainty = Uncertainty(request.confidence, n_bootstrap=count, seed=seed)
    labels, notes = subgroup_labels(by, rows), list[str]()

    survivors = Survivors(len(named), notes, note_failures=False)
    names = {name: name for name in named}
    predicted = survivors.each(lambda name: rows.predict(named[name], tables[name]), names)
    check_units(
        {name: each for name, each in predicted.items() if has_curves(each)}, rows.outcome, notes
    )
    inputs = []
    if rows.outcome.entry is not None or (isinstance(censoring, str) and censoring == "covariates"):
        kept = {
            name: None if each is None else rows.keep(each, "X") for name, each in tables.items()
        }
        inputs = [model_inputs(named[name], kept[name], each) for name, each in predicted.items()]
    # Looking up censoring curves is several times faster for sorted times.
    order = np.argsort(rows.outcome.time, kind="stable")
    held_out = HeldOut(
        rows.outcome,
        inputs,
        [(order, order)],
        {(name, 0): each[order] for name, each in predicted.items()},
    )
    found = assess(held_out, request, uncertainty, notes, n_jobs)
    survivors.keep({name: Attempt(failure=text) for (name, _), text in found.failures.items()})
    result = Validation(
        title=f"Validation on {describe(rows, cause)}",
        models=list(dict.fromkeys([*named, null_name(cause)])),
        by=assess_subgroups(labels, held_out, request, found.scope, uncertainty, notes, n_jobs),
        failures=pd.DataFrame(survivors.failures.items(), columns=["model", "message"]),
        notes=notes,
        **found.fields,
    )
    return as_apparent(
        result, [name for name in predicted if is_training_data(named[name], rows.outcome)]
    )


def as_apparent(result: Validation, names: Iterable[str]) -> Validation:
    """Label the result as the apparent performance of the models that were fitted to its rows."""
    apparent = [name for name in names if name in set(result.scores["model"])]
    if not apparent:
        return result
    note = (
        f"These are the training rows of {', '.join(map(repr, apparent))}, so this is apparent "
        "performance, which flatters a flexible model most. For an honest estimate without new "
        "data, use compare_models."
    )
    title = result.title.replace("Validation", "Apparent performance", 1)
    return replace(result, title=title, apparent=apparent, notes=[note, *result.notes])

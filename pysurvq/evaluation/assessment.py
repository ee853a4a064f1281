"""Every measure of every model, from their held-out predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq._utils.workers import run_jobs
from pysurvq.analysis.attempts import attempt
from pysurvq.analysis.censoring import describe_weights
from pysurvq.analysis.rows import Rows
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.evaluation.calibration import GROUP_COLUMNS, calibration_groups
from pysurvq.evaluation.held_out import HeldOut, Key
from pysurvq.evaluation.net_benefit import TREAT_ALL, TREAT_NONE, net_benefit
from pysurvq.evaluation.null_model import null_name, null_prediction
from pysurvq.evaluation.roc import ROC_COLUMNS, roc_curve
from pysurvq.evaluation.scope import Request, Scope
from pysurvq.evaluation.scorecard import COVERAGES, Scorecard
from pysurvq.evaluation.smooth_calibration import (
    CALIBRATION_METRICS,
    CURVE_COLUMNS,
    smooth_calibration,
)
from pysurvq.evaluation.tables import INTERVAL, Record, by_model, score_tables
from pysurvq.evaluation.uncertainty import Uncertainty
from pysurvq.metrics.observed import Observed, scored_events

_FEW_EVENTS = 50


@dataclass(frozen=True, eq=False)
class Assessment:
    """The `fields` of a result, each model's scorecards, and why any could not be made."""

    scope: Scope
    fields: dict[str, Any]
    records: dict[str, Record]
    failures: dict[Key, str]


def assess(
    held_out: HeldOut,
    request: Request,
    uncertainty: Uncertainty,
    notes: list[str],
    n_jobs: int | None,
) -> Assessment:
    """Score the models beside the null model, unless one of them has taken its name."""
    observed, null = held_out.observe(request, notes), null_name(request.cause)
    scope = request.settle(observed, held_out.by_model(), notes)
    score = partial(_score, scope=scope, with_influence=uncertainty.wanted)
    jobs, scorable = {}, observed.scorable_at(scope.time)
    for split, (train, test) in enumerate(held_out.splits):
        if not len(train) or not len(test):
            continue
        training = observed[train].refitted()
        tested = training if len(test) == len(observed) else observed[test]
        null_risk = training.among(scorable[train]).risk(scope.time).value
        null_risk = null_risk if scope.time <= observed.last_time else np.nan
        for name in held_out.by_model():
            if (own := held_out.predicted.get((name, split))) is not None:
                jobs[name, split] = partial(score, own, True, tested, null_risk)
        if null not in held_out.by_model():
            flat = null_prediction(training, len(test), observed.last_time)
            jobs[null, split] = partial(score, flat, False, tested, null_risk)
    done = dict(
        zip(jobs, run_jobs((partial(attempt, j) for j in jobs.values()), n_jobs), strict=True)
    )
    cards = {key: each.value for key, each in done.items() if each.failure is None}
    tests = [test for _, test in held_out.splits]
    records = {
        name: Record([cards.get((name, split)) for split in range(len(tests))], [*map(len, tests)])
        for name in dict.fromkeys([*held_out.by_model(), null])
        if any(name == key[0] for key in cards)
    }
    failures = {key: each.failure for key, each in done.items() if each.failure is not None}
    if not records:
        raise ValueError(f"No model could be scored. {next(iter(failures.values()), '')}")

    tables = score_tables(records, scope, uncertainty, observed.outcome[np.concatenate(tests)])
    pooled = {name: _pooled(record, held_out, observed, scope) for name, record in records.items()}
    at_time = {name: each for name, each in pooled.items() if each is not None}
    tables |= _calibration(tables["scores"], at_time, scope, uncertainty, null, notes)
    tables["net_benefit"] = _decision_curves(at_time, scope, null)
    curves = {name: roc_curve(*each, scope.time) for name, each in at_time.items() if name != null}
    tables["roc"] = by_model(curves, ROC_COLUMNS)
    notes += _explain_gaps(tables, records, observed, uncertainty, null)
    described = {
        "method": uncertainty.describe(),
        "weights": describe_weights(observed, request.censoring),
        "n": held_out.outcome.n_patients,
        "n_events": _n_events(held_out.outcome, request.cause),
        "horizon": scope.horizon,
        "time": scope.time,
        "cause": request.cause,
        "since_entry": observed.origin is not None,
    }
    return Assessment(scope, tables | described, records, failures)


def describe(rows: Rows, cause: Any) -> str:
    """The size of the data, for a title."""
    scored = "" if cause is None else f", {_n_events(rows.outcome, cause)} of the cause {cause!r}"
    return rows.describe() + scored


def _n_events(outcome: Outcome, cause: Any) -> int:
    return round(float(outcome.count @ scored_events(outcome, cause)))


def _score(
    distribution: Distribution,
    is_model: bool,
    observed: Observed,
    null_risk: float,
    scope: Scope,
    with_influence: bool,
) -> Scorecard:
    scored = observed.view(distribution) if is_model else distribution
    return Scorecard(scored, observed, scope, null_risk, with_influence)


def _pooled(
    record: Record, held_out: HeldOut, observed: Observed, scope: Scope
) -> tuple[Floats, Observed] | None:
    """All the held-out risks together, since one fold has too few rows to show calibration."""
    parts = [
        (card.risk, test)
        for card, (_, test) in zip(record.cards, held_out.splits, strict=True)
        if card and card.risk is not None
    ]
    if not parts:
        return None
    risk, rows = map(np.concatenate, zip(*parts, strict=True))
    if all(np.ptp(each) == 0 for each, _ in parts):
        # Without covariates, risks differ only by split; a low one means a high-risk test set.
        risk = np.full(len(risk), np.average(risk, weights=observed.outcome.weight[rows]))
    scorable = observed.scorable_at(scope.time)[rows]
    return (risk[scorable], observed[rows[scorable]].refitted()) if scorable.any() else None


def _calibration(
    scores: pd.DataFrame,
    at_time: Mapping[str, tuple[Floats, Observed]],
    scope: Scope,
    uncertainty: Uncertainty,
    null: str,
    notes: list[str],
) -> dict[str, pd.DataFrame]:
    settings = scope.time, scope.confidence
    groups = {name: calibration_groups(*each, *settings) for name, each in at_time.items()}
    fits = {
        name: smooth_calibration(*each, *settings, uncertainty.wanted)
        for name, each in at_time.items()
    }
    tables = {}
    for name, own in scores.groupby("model", sort=False):
        found = fits[name].measures if name in fits else {}
        rows = [(each, *found.get(each, [np.nan] * 3)) for each in CALIBRATION_METRICS]
        added = pd.DataFrame(rows, columns=["metric", *INTERVAL])
        tables[name] = pd.concat([own.drop(columns="model"), added])
        if name in fits and fits[name].missing and name != null:
            absent = ", ".join(each for each in CALIBRATION_METRICS if each not in found)
            notes.append(f"Model {name!r} has no {absent}: {fits[name].missing}.")
    curves = {name: fit.curve for name, fit in fits.items() if fit.curve is not None}
    curves.pop(null, None)
    return {
        "scores": by_model(tables, ["metric", *INTERVAL]),
        "calibration": by_model(groups, GROUP_COLUMNS),
        "smooth_calibration": by_model(curves, CURVE_COLUMNS),
    }


def _decision_curves(
    at_time: Mapping[str, tuple[Floats, Observed]], scope: Scope, null: str
) -> pd.DataFrame:
    policies = {name: each for name, each in at_time.items() if name != null}
    if at_time:
        observed = list(at_time.values())[-1][1]
        policies[TREAT_ALL] = np.ones(len(observed)), observed
        policies[TREAT_NONE] = np.zeros(len(observed)), observed
    curves = {
        name: [scope.thresholds, net_benefit(*each, scope.time, scope.thresholds)]
        for name, each in policies.items()
    }
    return by_model(curves, ["threshold", "estimate"])


def _explain_gaps(
    tables: Mapping[str, pd.DataFrame],
    records: Mapping[str, Record],
    observed: Observed,
    uncertainty: Uncertainty,
    null: str,
) -> list[str]:
    notes, scores = [], tables["scores"]
    for name, record in records.items():
        if record.unsupported:
            own = scores[(scores["model"] == name) & scores["estimate"].isna()]
            notes.append(f"Model {name!r} has no {', '.join(own['metric'])}. {record.unsupported}")
    scored = (card for record in records.values() for card in record.cards if card)
    if not observed.case.any():
        notes.append("There are no events, so no pair is comparable and concordances are NaN.")
    elif uncertainty.n_splits > 1 and any(
        np.isnan([card.values.get(name, 0) for name in ("concordance", "uno", "auc")]).any()
        for card in scored
    ):
        notes.append(
            "Some splits have no comparable pair. A concordance or AUC is the mean of the others."
        )
    if short := int(tables["calibration"]["observed"].isna().sum()):
        notes.append(
            f"In {short} calibration group(s) follow-up ends before `time`, so the observed risk "
            "is NaN. Choose an earlier `time`."
        )
    bare = scores[scores["estimate"].notna() & scores["lower"].isna() & (scores["model"] != null)]
    # With many events, a coverage lacks an interval only because the horizon cuts most of it off.
    has_few = observed.outcome.count @ observed.case < _FEW_EVENTS
    unremarkable = ["crossing"] if has_few else ["crossing", *COVERAGES]
    names = [name for name in bare["metric"].unique() if name not in unremarkable]
    if uncertainty.wanted and names:
        notes.append(
            f"Some values of {', '.join(names)} have no interval: they rest on too few events, "
            "or lie at the end of their range."
        )
    return notes

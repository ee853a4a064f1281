"""From scorecards and their resampled scores to tidy tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.evaluation.calibration import calibration_curve
from pysurvq.evaluation.design import Design
from pysurvq.evaluation.sample import Sample
from pysurvq.evaluation.scorecard import Scorecard, Scores
from pysurvq.metrics.brier import trapezoid_grid
from pysurvq.metrics.quantiles import INTERVAL_LEVELS

# From a score's value in each resample, to its estimate and the two ends of its interval.
Summarise = Callable[[Floats], tuple[float, float, float]]

RANKED = ("pinball", "concordance", "uno", "antolini", "ibs", "brier")
_UNBOUNDED = ("pinball", "observed_expected")
_INTERVAL = ["estimate", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Record:
    """One model's scorecards, the rows of the sample behind each, and its resampled scores."""

    cards: list[Scorecard]
    rows: list[Integers]
    scores: Scores

    def metrics(self) -> Scores:
        """The scores that are one number per resample."""
        single = {name: values for name, values in self.scores.items() if values.ndim == 1}
        coverage = zip(INTERVAL_LEVELS, self.scores["interval_coverage"].T, strict=True)
        return single | {f"coverage_{100 * level:.0f}": values for level, values in coverage}


def build_tables(
    records: Mapping[str, Record],
    sample: Sample,
    design: Design,
    summarise: Summarise,
    confidence: float,
) -> dict[str, pd.DataFrame]:
    def by_model(build: Callable[[Record], pd.DataFrame]) -> pd.DataFrame:
        tables = {name: build(record) for name, record in records.items()}
        filled = {name: table for name, table in tables.items() if len(table)} or tables
        return pd.concat(filled, names=["model"]).reset_index("model").reset_index(drop=True)

    return {
        "scores": by_model(lambda record: _scores(record, summarise)),
        "differences": _differences(records, summarise),
        "levels": by_model(lambda record: _levels(record, design, summarise)),
        "intervals": by_model(lambda record: _intervals(record, summarise)),
        "brier": by_model(lambda record: _brier(record, design)),
        "calibration": by_model(lambda record: _calibration(record, sample, design, confidence)),
    }


def table_notes(tables: Mapping[str, pd.DataFrame], sample: Sample) -> list[str]:
    """Why a table has gaps."""
    notes = []
    if not sample.outcome.event.any():
        notes.append("There are no events, so no pair is comparable and concordances are NaN.")
    if short := int(tables["calibration"]["observed"].isna().sum()):
        notes.append(
            f"In {short} calibration group(s) follow-up ends before `time`, so the observed risk "
            "is NaN. Choose an earlier `time`."
        )
    return notes


def _scores(record: Record, summarise: Summarise) -> pd.DataFrame:
    rows = [
        (name, *np.clip(summarise(values), 0, np.inf if name in _UNBOUNDED else 1))
        for name, values in record.metrics().items()
    ]
    return pd.DataFrame(rows, columns=["metric", *_INTERVAL])


def _differences(records: Mapping[str, Record], summarise: Summarise) -> pd.DataFrame:
    rows = [
        (model, reference, name, *summarise(first.scores[name] - second.scores[name]))
        for (model, first), (reference, second) in combinations(records.items(), 2)
        for name in RANKED
    ]
    return pd.DataFrame(rows, columns=["model", "reference", "metric", *_INTERVAL])


def _levels(record: Record, design: Design, summarise: Summarise) -> pd.DataFrame:
    observed, lower, upper = _by_column(record, "level_observed", summarise).clip(0, 1)
    return pd.DataFrame(
        {
            "tau": design.taus,
            "pinball": _by_column(record, "level_pinball", summarise)[0],
            "expected": _by_column(record, "level_expected", summarise)[0],
            "observed": observed,
            "lower": lower,
            "upper": upper,
            "not_reached": sum(card.not_reached for card in record.cards),
            "not_estimated": sum(card.not_estimated for card in record.cards),
            "n": sum(map(len, record.rows)),
        }
    )


def _intervals(record: Record, summarise: Summarise) -> pd.DataFrame:
    names = ("coverage", "expected", "width")
    columns = {name: _by_column(record, f"interval_{name}", summarise)[0] for name in names}
    return pd.DataFrame({"level": INTERVAL_LEVELS, **columns})


def _brier(record: Record, design: Design) -> pd.DataFrame:
    curve = np.mean([card.brier.curve for card in record.cards], axis=0)
    return pd.DataFrame({"time": trapezoid_grid(design.horizon)[0], "brier": curve})


def _calibration(record: Record, sample: Sample, design: Design, confidence: float) -> pd.DataFrame:
    rows, risk = np.concatenate(record.rows), np.concatenate([card.risk for card in record.cards])
    if all(np.ptp(card.risk) == 0 for card in record.cards):
        # Without covariates, risks differ only by split; a low one means a high-risk test set.
        risk = np.full(len(risk), risk.mean())
    outcome, subjects = sample.outcome[rows], sample.subjects[rows]
    return calibration_curve(risk, outcome, subjects, design.time, confidence)


def _by_column(record: Record, name: str, summarise: Summarise) -> Floats:
    return np.array([summarise(column) for column in record.scores[name].T]).T

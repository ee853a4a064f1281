"""From scorecards to tidy tables. docs/validation.md describes their columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome
from pysurvq.evaluation.scope import Scope
from pysurvq.evaluation.scorecard import COVERAGES, Scorecard, level_name
from pysurvq.evaluation.uncertainty import Score, Uncertainty
from pysurvq.metrics.brier import trapezoid_grid
from pysurvq.metrics.intervals import BELOW_ONE, POSITIVE, SHARE, Patients
from pysurvq.metrics.quantiles import INTERVAL_LEVELS

RANKED = ("pinball", "concordance", "uno", "antolini", "ibs", "brier", "auc")
PER_SPLIT = (*RANKED[:-1], "observed_expected", "crossing", *COVERAGES, "auc", "ipa")
INTERVAL = ["estimate", "lower", "upper"]
_SCALES = {"pinball": POSITIVE, "observed_expected": POSITIVE, "ipa": BELOW_ONE}
# A share of fewer patients than this gets no interval.
_FEWEST_EXPECTED = 5
_COUNTS = ["not_reached", "not_estimated", "n"]


@dataclass(frozen=True, eq=False)
class Record:
    """One model's scorecard for each test set, or None where it has none, and their sizes."""

    cards: list[Scorecard | None]
    sizes: list[int]

    def score(self, name: str) -> Score:
        values = [card.values.get(name, np.nan) if card else np.nan for card in self.cards]
        influences = [card.influence.get(name) if card else None for card in self.cards]
        return Score.of(np.array(values), influences, self.sizes, _SCALES.get(name, SHARE))

    def total(self, name: str) -> Any:
        return sum(card.details[name] for card in self.cards if card)

    def mean(self, name: str) -> Floats:
        """A detail's mean over the test sets in which it has a value."""
        values = np.ma.masked_invalid([card.details[name] for card in self.cards if card])
        return np.asarray(values.mean(axis=0).filled(np.nan))

    @property
    def unsupported(self) -> str | None:
        return next((card.unsupported for card in self.cards if card), None)


def score_tables(
    records: Mapping[str, Record],
    scope: Scope,
    uncertainty: Uncertainty,
    tested: Outcome,
) -> dict[str, pd.DataFrame]:
    names = [*PER_SPLIT, *map(level_name, range(len(scope.taus)))]
    keys = [(model, name) for model in records for name in names]
    scores = (records[model].score(name) for model, name in keys)
    table = _table(keys, ["model", "metric"], uncertainty.summarise(scores, tested))
    n_patients = Patients.of(tested).count.sum()
    rare = {model: _rare_shares(record, n_patients) for model, record in records.items()}
    table.loc[[name in rare[model] for model, name in keys], ["lower", "upper"]] = np.nan

    pairs = [(*pair, name) for pair in combinations(records, 2) for name in RANKED]
    gaps = (records[one].score(name) - records[other].score(name) for one, other, name in pairs)
    own = dict(list(table.set_index("metric").groupby("model")))
    whole = {model: record for model, record in records.items() if not record.unsupported}
    times = trapezoid_grid(scope.horizon)[0]
    return {
        "scores": table[table["metric"].isin(PER_SPLIT)],
        "differences": _table(
            pairs, ["model", "reference", "metric"], uncertainty.summarise(gaps, tested)
        ),
        "levels": by_model(
            {model: _levels(record, own[model], scope.taus) for model, record in whole.items()},
            ["tau", "pinball", "expected", "observed", "lower", "upper", *_COUNTS],
        ),
        "intervals": by_model(
            {model: _intervals(record, own[model]) for model, record in whole.items()},
            ["level", "coverage", "expected", "width"],
        ),
        "brier": by_model(
            {model: [times, record.mean("brier")] for model, record in whole.items()},
            ["time", "brier"],
        ),
    }


def by_model(tables: Mapping[str, Any], columns: list[str]) -> pd.DataFrame:
    """Stack each model's table, given as a data frame or as a list of columns."""
    frames = {
        model: pd.DataFrame(dict(zip(columns, map(np.asarray, table), strict=True)))
        if isinstance(table, list)
        else table
        for model, table in tables.items()
    }
    if not frames:
        return _table([], ["model"], np.empty((0, len(columns))), columns)
    return pd.concat(frames, names=["model"]).reset_index("model").reset_index(drop=True)


def _table(
    keys: list[Any], names: list[str], values: Floats, columns: list[str] = INTERVAL
) -> pd.DataFrame:
    labels = pd.DataFrame(keys, columns=names, dtype=str)
    return pd.concat([labels, pd.DataFrame(values, columns=columns)], axis=1)


def _rare_shares(record: Record, n_patients: float) -> set[str]:
    """Judged by the expected number, since the observed one would pick out the unlucky samples."""
    if record.unsupported:
        return set()
    shares = dict(zip(COVERAGES, record.mean("inside"), strict=True))
    shares |= {level_name(k): share for k, share in enumerate(record.mean("expected"))}
    return {name for name, share in shares.items() if share * n_patients < _FEWEST_EXPECTED}


def _levels(record: Record, scores: pd.DataFrame, taus: Floats) -> list[Any]:
    observed = scores.loc[list(map(level_name, range(len(taus)))), INTERVAL].to_numpy().T
    means = (record.mean(name) for name in ("pinball", "expected"))
    return [taus, *means, *observed, *(record.total(name) for name in _COUNTS)]


def _intervals(record: Record, scores: pd.DataFrame) -> list[Any]:
    means = (record.mean(name) for name in ("inside", "width"))
    return [INTERVAL_LEVELS, scores.loc[COVERAGES, "estimate"], *means]

"""One table for all the ways to write down the same patients.

Rows may be shuffled, repeated, aggregated into counts or split into intervals. `canonical_rows`
undoes each of these, so that a model cannot tell the ways apart. docs/outcomes.md has the rules.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pysurvq._utils.arrays import Floats, Integers, ratio, row_chunks
from pysurvq.data.copies import independent_patients
from pysurvq.data.outcomes import Outcome

# Counts become single rows up to this many. More would cost time, and add little to the folds.
_MOST_ROWS = 100_000

# A table has a row for `size` identical patients, each of them with this `weight` and `count`.
# `pattern` numbers the distinct covariates, and `subject` is -1 if no subject has several rows.
_EXCHANGEABLE = ["pattern", "subject", "weight", "count"]
_ENDING = ["time", "status"]


def canonical_rows(matrix: Floats, outcome: Outcome) -> tuple[Floats, Outcome]:
    """The same follow-up, with a row for each independent patient, in a canonical order."""
    pattern = _number_patterns(matrix)
    given = _as_table(pattern, outcome)
    table = _merge(given)
    if (table["subject"] >= 0).all() and table["subject"].is_unique:
        # Each subject has come down to one row, and repeats within it were no new patients.
        size = given.groupby("subject")["size"].max()[table["subject"]].to_numpy()
        table = _merge(_with_size(table, size).assign(subject=-1))
    is_known = outcome.labelled and (table["subject"] < 0).all() and (outcome.count <= 1).all()
    if not is_known and (table["size"] > 1).any():
        table = _without_copies(table)
    example = np.empty(pattern.max() + 1, dtype=np.intp)
    example[pattern] = np.arange(len(pattern))
    table = _cut_counts(table.iloc[_canonical_order(table, matrix, example)])
    return matrix[example[table["pattern"]]], _as_outcome(table, outcome)


def patient_rows(frames: Sequence[pd.DataFrame], outcome: Outcome) -> tuple[Outcome, Integers]:
    """Rows that can be dealt to folds by subject, and the position of each in `outcome`.

    Counts are cut into rows, and copies share a subject. Otherwise the rows stay as they are, and
    subjects that were given are kept. `frames` hold the covariates, coded or not.
    """
    rows = np.arange(len(outcome))
    if outcome.n_subjects < len(outcome) or (outcome.labelled and (outcome.count <= 1).all()):
        return outcome, rows
    pattern = np.zeros(len(outcome), dtype=np.intp)
    for frame in frames:
        if frame.shape[1]:
            hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
            pattern = _dense_ranks([pattern, hashes])
    table = _as_table(pattern, outcome)
    cell = _dense_ranks([table[name].to_numpy() for name in ("pattern", "entry", *_ENDING)])
    size = np.bincount(cell, table["size"])
    if (size == 1).all():
        return outcome, rows
    cells = table.iloc[np.unique(cell, return_index=True)[1]].assign(size=size)
    n_patients = _without_copies(cells)["size"].to_numpy().astype(np.intp)
    kept = np.ceil(table["size"].to_numpy() * n_patients[cell] / size[cell])
    table = _cut_counts(_with_size(table, kept).assign(cell=cell, row=rows))
    cell, rows = table["cell"].to_numpy(), table["row"].to_numpy()
    turn = table.groupby("cell").cumcount().to_numpy() % n_patients[cell]
    table = table.assign(subject=_dense_ranks([cell, turn]))
    return _as_outcome(table, outcome), rows


def _number_patterns(matrix: Floats) -> Integers:
    """A code that rows with the same covariates share, by a 64-bit hash."""
    multipliers = pd.util.hash_array(np.arange(1, matrix.shape[1] + 1)) | np.uint64(1)
    hashes = np.empty(len(matrix), dtype=np.uint64)
    for rows in row_chunks(*matrix.shape):
        cells = matrix[rows] + 0.0  # -0.0 has other bits than 0.0
        hashes[rows] = pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ multipliers
    return pd.factorize(hashes)[0]


def _as_table(pattern: Integers, outcome: Outcome) -> pd.DataFrame:
    size = np.maximum(np.floor(outcome.count), 1)
    cause = 0 if outcome.cause is None else np.unique(outcome.cause, return_inverse=True)[1]
    return pd.DataFrame(
        {
            "pattern": pattern,
            "subject": outcome.subject if outcome.n_subjects < len(outcome) else -1,
            "weight": outcome.weight / size,
            "count": outcome.count / size,
            "entry": 0.0 if outcome.entry is None else outcome.entry,
            "time": outcome.time,
            "status": outcome.event * (cause + 1),
            "size": size,
        }
    )


def _as_outcome(table: pd.DataFrame, original: Outcome) -> Outcome:
    column = {name: table[name].to_numpy(copy=True) for name in table}
    has_subjects = column["subject"][0] >= 0
    return replace(
        original,
        time=column["time"],
        event=column["status"] > 0,
        weight=column["weight"] * column["size"],
        count=column["count"] * column["size"],
        subject=pd.factorize(column["subject"])[0] if has_subjects else np.arange(len(table)),
        entry=column["entry"] if column["entry"].any() else None,
        cause=None if original.cause is None else np.unique(original.cause)[column["status"] - 1],
    )


def _merge(table: pd.DataFrame) -> pd.DataFrame:
    """Merge identical rows, and join intervals that meet with nothing changing between them."""
    pattern = table["pattern"].to_numpy()
    shares_pattern = np.bincount(pattern)[pattern] > 1
    if not shares_pattern.any():
        return table
    alone, table = table[~shares_pattern], table[shares_pattern]
    if table["entry"].any():
        table = _join_intervals(table)
    merged = table.groupby([*_EXCHANGEABLE, "entry", *_ENDING], as_index=False, sort=False).sum()
    return pd.concat([alone, merged], ignore_index=True)


def _join_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Cancel each censoring against an entry at that time, and pair the rest off in order.

    Among exchangeable rows, which entry goes with which exit changes no risk set.
    """
    table = table.assign(block=table.groupby(_EXCHANGEABLE, sort=False).ngroup())
    censored = table["status"] == 0
    moves = [table.assign(time=table["entry"]), table[censored].assign(size=-table["size"])]
    net = pd.concat(moves).groupby(["block", "time"], as_index=False)["size"].sum()
    entries, censorings = net[net["size"] > 0], net[net["size"] < 0]
    exits = pd.concat([censorings.assign(size=-censorings["size"], status=0), table[~censored]])
    exits = exits.sort_values(["block", *_ENDING])
    entered, exited = entries["size"].to_numpy().cumsum(), exits["size"].to_numpy().cumsum()
    totals = np.union1d(entered, exited)
    exits = exits.iloc[np.searchsorted(exited, totals)]
    blocks = table.drop_duplicates("block").set_index("block")
    return blocks.loc[exits["block"], _EXCHANGEABLE].assign(
        entry=entries["time"].to_numpy()[np.searchsorted(entered, totals)],
        time=exits["time"].to_numpy(),
        status=exits["status"].to_numpy(),
        size=np.diff(totals, prepend=0),
    )


def _without_copies(table: pd.DataFrame) -> pd.DataFrame:
    size = independent_patients(
        table["pattern"].to_numpy(),
        table.groupby(_ENDING, sort=False).ngroup().to_numpy(),
        table["status"].to_numpy() > 0,
        table["size"].to_numpy(),
    )
    return _with_size(table, size)


def _with_size(table: pd.DataFrame, size: Floats) -> pd.DataFrame:
    """Copies keep their weight, but are no further evidence."""
    return table.assign(weight=table["weight"] * (table["size"] / size), size=size)


def _canonical_order(table: pd.DataFrame, matrix: Floats, example: Integers) -> Integers:
    """By outcome and weight, then by covariates, then by the subject's other rows."""
    time = table["time"].to_numpy()
    order = np.argsort(time)
    if (np.diff(time[order]) > 0).all():
        return order
    keys = [table[name].to_numpy() for name in (*_ENDING, "entry", "size", "weight", "count")]
    rank = _dense_ranks(keys)
    rank = _dense_ranks([rank, _score_covariates(matrix, example[table["pattern"]], _noise(rank))])
    subject = table["subject"].to_numpy()
    if subject[0] < 0:
        return np.argsort(rank)
    return np.lexsort((subject, np.bincount(subject, _noise(rank))[subject], rank))


def _score_covariates(matrix: Floats, rows: Integers, target: Floats) -> Floats:
    """Each row's sum of one-column regressions of `target`.

    It tells rows apart, and depends on no column's position, origin, unit or sign.
    """
    chunks = [(part, rows[part]) for part in row_chunks(len(rows), matrix.shape[1])]
    mean = sum(matrix[chunk].sum(axis=0) for _, chunk in chunks) / len(rows)
    covariance, variance = np.zeros((2, matrix.shape[1]))
    for part, chunk in chunks:
        centred = matrix[chunk] - mean
        covariance += (target[part] - target.mean()) @ centred
        variance += np.einsum("ij,ij->j", centred, centred)
    slope = ratio(covariance, variance)
    return np.concatenate(
        [np.einsum("ij,j->i", matrix[chunk] - mean, slope) for _, chunk in chunks]
    )


def _dense_ranks(keys: list[NDArray[Any]]) -> Integers:
    """Ranks by the first key, then by the second, and so on. Rows that tie on all share one."""
    rank = np.zeros(len(keys[0]), dtype=np.intp)
    for key in filter(np.ptp, keys):
        values, position = np.unique(key, return_inverse=True)
        rank = np.unique(rank * len(values) + position, return_inverse=True)[1]
    return rank


def _noise(codes: Integers) -> Floats:
    """A fixed, patternless whole number for each code, small enough that sums are exact."""
    return (pd.util.hash_array(codes + 1) >> np.uint64(40)).astype(np.float64)


def _cut_counts(table: pd.DataFrame) -> pd.DataFrame:
    """Cut each row into rows of one patient or, in a large cohort, of about equally many."""
    size = table["size"].to_numpy()
    if (size == 1).all():
        return table
    n_pieces = np.ceil(size / np.ceil(size.sum() / _MOST_ROWS)).astype(np.intp)
    row = np.repeat(np.arange(len(table)), n_pieces)
    return table.iloc[row].assign(size=(size / n_pieces)[row])

"""Recognising a category that the user has already written as 0/1 columns, often less one level."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks

OTHER = "(other)"
# The search takes the square of this, and more 0/1 columns are mutations or codes, not dummies.
_MAX_COLUMNS = 500
# Minus the log of the chance that unrelated columns are taken for a category.
_EVIDENCE = 5


def find_dummies(values: Floats, candidates: Integers, count: Floats) -> Iterator[Integers]:
    """The sets of 0/1 columns that are never 1 together, beyond chance, in any order of columns."""
    first_rows = values[:64, candidates]
    candidates = candidates[((first_rows == 0) | (first_rows == 1)).all(axis=0)]
    columns = np.array([j for j in candidates if _is_flag(values[:, j])], dtype=np.intp)
    if not 2 <= len(columns) <= _MAX_COLUMNS:
        return
    together = np.zeros((len(columns), len(columns)))
    for rows in row_chunks(len(values), len(columns)):
        flags = values[rows, columns]
        together += (flags.T * count[rows]) @ flags
    ones, overlaps = np.diag(together), together > 0
    pool = np.argsort(ones, kind="stable")
    pool = pool[~overlaps[pool].all(axis=1)]
    while len(pool) > 1:
        members = pool[_exclusive(overlaps[np.ix_(pool, pool)])]
        pool = pool[~np.isin(pool, members)]
        # Each member missed the rows of those before it. Any subset might have done so by chance.
        taken = np.cumsum(ones[members])[:-1] / count.sum()
        evidence = -ones[members][1:] @ np.log1p(-taken)
        if evidence > _EVIDENCE + len(members) * np.log(len(columns)):
            yield columns[np.sort(members)]


def category_name(members: Sequence[str], taken: Collection[str]) -> str:
    """`stage` for `stage_II` and `stage_III`, and `x3/x4` for names with nothing in common."""
    prefixes = [members[0][: mark.start()] for mark in re.finditer("[_=]", members[0])]
    shared = [p for p in prefixes if all(name.startswith((f"{p}_", f"{p}=")) for name in members)]
    stem = max(shared, key=len, default="")
    name = stem or "/".join(members if len(members) < 4 else [members[0], "...", members[-1]])
    while name in taken:
        name += "'"
    return name


def _is_flag(column: Floats) -> bool:
    ones = np.count_nonzero(column == 1)
    return bool(0 < ones < len(column) and ones == np.count_nonzero(column))


def _exclusive(overlaps: Booleans) -> Booleans:
    """Drop the column that overlaps the most others, until none overlaps any."""
    is_kept, n_overlaps = np.ones(len(overlaps), dtype=bool), overlaps.sum(axis=1)
    while n_overlaps[worst := (n_overlaps * is_kept).argmax()] > 1:
        is_kept[worst] = False
        n_overlaps -= overlaps[worst]
    return is_kept

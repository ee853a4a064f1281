"""Folds that balance events and keep a subject's rows together."""

from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Booleans, Integers


def group_codes(groups: Any, n_rows: int) -> Integers:
    """Number the subjects from 0 in order of appearance. By default each row is a subject."""
    if groups is None:
        return np.arange(n_rows)
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"`groups` must have one label for each of the {n_rows} rows, "
            f"but has shape {np.shape(groups)}."
        )
    codes = pd.factorize(pd.Series(groups))[0]
    if missing := int((codes < 0).sum()):
        raise ValueError(f"`groups` has {missing} missing label(s). Label or drop those rows.")
    return codes


def assign_folds(
    event: Booleans, subjects: Integers, n_folds: int, rng: np.random.Generator
) -> Integers:
    """Give each row a fold, dealing out subjects at random in order of their number of events."""
    events = np.bincount(subjects, event)
    shuffled = rng.permutation(len(events))
    folds = np.empty(len(events), dtype=np.intp)
    folds[shuffled[np.argsort(-events[shuffled], kind="stable")]] = np.arange(len(events)) % n_folds
    return folds[subjects]

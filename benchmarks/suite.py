"""A suite is a grid of cells: cohorts, by methods, by replicates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Cell:
    """One measurement. `data` is the folder of the papers' cohorts."""

    suite: str
    cohort: str
    method: str
    replicate: int
    data: Path
    threads: int


@dataclass(frozen=True, kw_only=True)
class Suite:
    """`report` turns the records, a row per cell, into paragraphs and tables of Markdown."""

    title: str
    cohorts: Sequence[str]
    quick_cohorts: Sequence[str]
    methods: Sequence[str]
    replicates: int
    measure: Callable[[Cell], Mapping[str, float]]
    report: Callable[[pd.DataFrame], Iterable[str]]
    timed: bool = False  # its cells run one at a time, with every thread

"""The result of an analysis, and the notes that go with it."""

import textwrap
from dataclasses import dataclass

import pandas as pd

from pysurvq._utils.callers import warn_caller


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The result of an explanation or a projection. Print it, or draw it with `pysurvq.plot`.

    Parameters
    ----------
    title : str
        What was computed.
    table : DataFrame
        The result, in tidy form. The function that made it lists its columns.
    notes : tuple of str
        What a reader needs to interpret the table.
    by_level : tuple of str
        For a table that prints with a column per level: the columns that identify a printed row,
        and then the one that fills the cells.
    unprinted : tuple of str
        For any other table, the columns that printing leaves out.
    """

    title: str
    table: pd.DataFrame
    notes: tuple[str, ...]
    by_level: tuple[str, ...] = ()
    unprinted: tuple[str, ...] = ()

    def summary(self) -> pd.DataFrame:
        """Return a copy of the table.

        Returns
        -------
        DataFrame
            Every row and column, including those that printing leaves out.
        """
        return self.table.copy()

    def __repr__(self) -> str:
        table = self._shown().to_string(
            index=False, max_rows=60, line_width=100, float_format=_rounded
        )
        notes = (textwrap.fill(note, width=100) for note in self.notes)
        return "\n".join([self.title, "", table, "", *notes]).rstrip()

    def _shown(self) -> pd.DataFrame:
        if not self.by_level:
            return self.table.drop(columns=list(self.unprinted))
        *keys, cells = self.by_level
        rows = self.table[keys].drop_duplicates().reset_index(drop=True)
        levels = self.table.groupby("tau")[cells]
        return rows.assign(**{f"tau={tau:g}": values.to_numpy() for tau, values in levels})


def report(notes: list[str], problem: str) -> None:
    """Warn of a problem now, and keep it with the result."""
    warn_caller(problem)
    notes.append(problem)


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 4):z.4g}"

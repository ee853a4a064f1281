"""A suite's report: its own tables, then what was run, what failed and what is out of date."""

from collections.abc import Iterator
from functools import partial
from textwrap import shorten

import pandas as pd

from benchmarks.peers import PEER_NAMES
from benchmarks.records import source_digest
from benchmarks.suite import Suite
from benchmarks.tables import markdown


def report(suite: Suite, records: pd.DataFrame) -> Iterator[str]:
    yield f"## {suite.title}"
    records = _in_order(suite, records)
    if records.empty:
        yield "Not run."
        return
    counts = records.groupby(["cohort", "method"]).size()
    replicates = " to ".join(map(str, sorted({counts.min(), counts.max()})))
    yield (
        f"{records['cohort'].nunique()} of {len(suite.cohorts)} cohorts, "
        f"{records['method'].nunique()} of {len(suite.methods)} methods, "
        f"{replicates} replicate(s), {records['threads'].max()} thread(s), "
        f"{records['cpu'].sum():.0f} CPU seconds."
    )
    yield from suite.report(records)
    failed = records.dropna(subset="failure")
    if len(failed):
        yield "Failed cells:"
        counted = failed.groupby(["cohort", "method"])["failure"].agg(["size", "first"])
        counted["first"] = counted["first"].map(partial(shorten, width=120))
        yield markdown(counted.set_axis(["replicates", "first message"], axis="columns"))
    ours = records[~records["method"].isin(PEER_NAMES)]
    if stale := (ours["source"] != source_digest()).sum():
        yield f"pysurvq has changed since {stale} of its {len(ours)} cells ran: see `--redo ours`."


def _in_order(suite: Suite, records: pd.DataFrame) -> pd.DataFrame:
    """The records of the suite's present cohorts and methods, in the suite's order."""
    if records.empty:
        return records
    grid = pd.MultiIndex.from_product([suite.cohorts, suite.methods], names=["cohort", "method"])
    return grid.to_frame(index=False).merge(records)

import math

import numpy as np
import pandas as pd
import pytest

from benchmarks import records
from benchmarks.reporting import report
from benchmarks.running import run
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, geometric_mean, means, ratios

# On cohort "a", ours failed in replicate 1 and the peer has not run replicate 2.
RECORDS = pd.DataFrame(
    [
        ("a", "ours", 0, 1.0),
        ("a", "ours", 1, np.nan),
        ("a", "ours", 2, 50.0),
        ("a", "peer", 0, 2.0),
        ("a", "peer", 1, 10.0),
        ("b", "ours", 0, 8.0),
        ("b", "peer", 0, 1.0),
    ],
    columns=["cohort", "method", "replicate", "loss"],
)


def test_methods_are_compared_on_the_same_replicates():
    assert means(RECORDS, "loss").loc["a"].tolist() == [1, 6]
    ratio = ratios(RECORDS, "loss", "peer")["ours"]
    assert ratio.tolist() == [0.5, 8]
    assert geometric_mean(ratio) == pytest.approx(2)


def test_a_target_is_not_met_on_part_of_its_cohorts():
    assert Target("", geometric_mean(pd.Series([0.5, np.nan])), 1).verdict == "not measured"
    assert Target("", 0.5, 1).verdict == "yes"
    assert Target("", 0.5, 1, at_least=True).verdict == "**no**"


def test_a_run_resumes_and_lists_its_failures(tmp_path):
    measured = []

    def measure(cell):
        measured.append(cell.replicate)
        return {"loss": 1 / cell.replicate}

    suite = Suite(
        title="Toy",
        cohorts=["a"],
        quick_cohorts=["a"],
        methods=["ours"],
        replicates=3,
        measure=measure,
        report=lambda table: [f"total {table['loss'].sum()}"],
    )
    cells = [Cell("toy", "a", "ours", replicate, tmp_path, 1) for replicate in range(3)]
    run(suite, cells, tmp_path, workers=1, deadline=-math.inf)
    assert measured == []
    run(suite, cells[:2], tmp_path, workers=1, deadline=math.inf)
    run(suite, cells, tmp_path, workers=1, deadline=math.inf)
    assert measured == [0, 1, 2]
    text = "\n".join(report(suite, records.read(tmp_path, "toy")))
    assert "total 1.5" in text
    assert "| a | ours | 1 | ZeroDivisionError" in text

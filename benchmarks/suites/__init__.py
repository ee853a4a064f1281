"""The suites, by the names that the command line takes."""

from benchmarks.suites.breadth import BREADTH
from benchmarks.suites.cnq_paper import CNQ_PAPER, SENSITIVITY
from benchmarks.suites.external import EXTERNAL
from benchmarks.suites.projection import PROJECTION
from benchmarks.suites.real import REAL
from benchmarks.suites.scale import SCALE
from benchmarks.suites.speed import SPEED
from benchmarks.suites.timings import TIMINGS
from benchmarks.suites.tree_paper import TREE_CURVES, TREE_PAPER
from benchmarks.suites.truth import SETTINGS, TRUTH

SUITES = {
    "truth": TRUTH,
    "real": REAL,
    "settings": SETTINGS,
    "cnq-paper": CNQ_PAPER,
    "sensitivity": SENSITIVITY,
    "tree-paper": TREE_PAPER,
    "tree-curves": TREE_CURVES,
    "projection": PROJECTION,
    "external": EXTERNAL,
    "speed": SPEED,
    "scale": SCALE,
    "timings": TIMINGS,
    "breadth": BREADTH,
}

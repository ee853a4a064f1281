"""The suites, by the names that the command line takes."""

from benchmarks.suites.breadth import BREADTH
from benchmarks.suites.burk import BURK
from benchmarks.suites.cnq_paper import CNQ_PAPER, SENSITIVITY
from benchmarks.suites.competing import COMPETING_RISKS
from benchmarks.suites.coverage import COVERAGE, KINDS
from benchmarks.suites.external import EXTERNAL
from benchmarks.suites.inference import INFERENCE
from benchmarks.suites.landmarks import LANDMARKS
from benchmarks.suites.missing import MISSING
from benchmarks.suites.projection import PROJECTION
from benchmarks.suites.real import GENES, REAL, SMALL_TREE
from benchmarks.suites.scale import SCALE
from benchmarks.suites.speed import SPEED
from benchmarks.suites.stability import STABILITY
from benchmarks.suites.timings import TIMINGS
from benchmarks.suites.tree_paper import TREE_CURVES, TREE_PAPER
from benchmarks.suites.truth import SETTINGS, SHAPES, TRUTH

SUITES = {
    "truth": TRUTH,
    "shapes": SHAPES,
    "real": REAL,
    "genes": GENES,
    "burk": BURK,
    "stability": STABILITY,
    "coverage": COVERAGE,
    "inference": INFERENCE,
    "kinds": KINDS,
    "competing": COMPETING_RISKS,
    "missing": MISSING,
    "landmarks": LANDMARKS,
    "small-tree": SMALL_TREE,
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

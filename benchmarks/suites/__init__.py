"""The suites, by the names that the command line takes."""

from benchmarks.suites.real import REAL
from benchmarks.suites.truth import SETTINGS, TRUTH

SUITES = {
    "truth": TRUTH,
    "real": REAL,
    "settings": SETTINGS,
}

import numpy as np  # noqa: F401  (before torch, or rpy2 later fails to load R's C++ library)
import pytest
import torch
from hypothesis import HealthCheck, settings

from benchmarks.cohorts import shipped_cohort

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def cohort():
    """`cohort(name)` gives a fresh (X, y) from R's survival or scikit-survival."""
    return shipped_cohort

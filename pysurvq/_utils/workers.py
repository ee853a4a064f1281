"""Running independent jobs through joblib, with the same results on any number of workers."""

from collections.abc import Callable, Iterable
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import torch
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def run_jobs(jobs: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """Call each job, under the caller's scikit-learn settings, and return the results in order."""
    return list(Parallel(check_n_jobs(n_jobs))(delayed(on_one_thread)(job) for job in jobs))


def on_one_thread(job: Callable[[], Result]) -> Result:
    """Workers get fewer threads than their parent, and threads change how sums are rounded."""
    n_threads = torch.get_num_threads()
    with _thread_pools().limit(limits=1):
        torch.set_num_threads(1)
        try:
            return job()
        finally:
            torch.set_num_threads(n_threads)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small job."""
    return ThreadpoolController()


def check_n_jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, Real) or n_jobs % 1 or not n_jobs:
        raise ValueError(
            f"`n_jobs` must be a number of workers, or -1 for one per core, not {n_jobs!r}."
        )
    return int(float(n_jobs))

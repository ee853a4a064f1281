"""The same results from one process, from several, and from a Dask cluster."""

import joblib
import pytest
import torch
from dask.distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import pysurvq as sq
from pysurvq._utils.workers import run_jobs

COHORT = sq.simulate.cohort(n=200, random_state=0)


def analyses(n_jobs):
    X, y, model = COHORT.X, COHORT.y, sq.CNQ(max_steps=20, n_members=2)
    shared = {"random_state": 0, "n_jobs": n_jobs}
    models = {"cnq": model, "tree": sq.NSOTree(max_steps=10, depth=2)}
    search = sq.tune(model, X, y, {"width": [4, 8]}, n_folds=2, **shared)
    results = [
        search,
        sq.compare_models(models, X, y, n_folds=2, **shared),
        sq.validate_models({"tuned": search}, X, y, n_bootstrap=300, **shared),
    ]
    tables = [table for result in results for table in result.tables().values()]
    refits = sq.group_contrast(search, X, X["x0"] > 0, refit=True, y=y, n_bootstrap=2, **shared)
    assert (refits.table["upper"] > refits.table["lower"]).any()
    tables.append(refits.table)
    return [table.drop(columns="fit_seconds", errors="ignore") for table in tables]


@pytest.fixture(scope="module")
def sequential():
    return analyses(None)


def assert_identical(tables, expected):
    for table, other in zip(tables, expected, strict=True):
        assert_frame_equal(table, other, check_exact=True)


def test_two_processes(sequential):
    assert_identical(analyses(2), sequential)


def test_a_local_dask_cluster(sequential):
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        with joblib.parallel_config(backend="dask"):
            tables = analyses(-1)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0
    assert_identical(tables, sequential)


def test_a_job_runs_on_one_thread_and_the_count_is_restored():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    inside, after = run_jobs([torch.get_num_threads], None), torch.get_num_threads()
    torch.set_num_threads(before)
    assert (inside, after) == ([1], 2)

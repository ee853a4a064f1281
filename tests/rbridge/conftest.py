import pytest

import rbridge


@pytest.fixture
def run_r():
    """Evaluate R code, with survival attached, in an environment that the test keeps to itself."""
    with rbridge.r_session() as r:
        r.r("library(survival); library(splines)")
        scope = r.baseenv["new.env"](parent=r.globalenv)

    def run(code, **variables):
        with rbridge.r_session() as r:
            for name, value in variables.items():
                scope[name] = rbridge.to_r(value)
            return r.baseenv["eval"](r.rinterface.parse(code), scope)

    return run


@pytest.fixture
def from_r(run_r):
    return lambda code, **variables: rbridge.from_r(run_r(code, **variables))

"""Fitting `quantreg::crq` in a child process, because it can crash or hang."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysurvq._utils.arrays import Floats
from rbridge.embedded import BASELINES
from rbridge.errors import RError, relay_conditions

_PROGRAM = "words <- commandArgs(TRUE); source(words[1]); do.call(crq_child, as.list(words[-1]))"


def solve_crq(
    table: Floats, method: str, timeout: float, r_libs: str | None
) -> tuple[Floats, Floats]:
    """Fit to columns of response, event, weight and covariates.

    Returns the k levels that crq solved for, and its (1 + covariates, k) coefficients there.
    """
    with TemporaryDirectory(prefix="pysurvq-crq-") as name:
        folder = Path(name)
        table.T.tofile(folder / "input")
        _run_child(folder, [str(len(table)), method], timeout, r_libs)
        errors, warned = (
            (folder / kind).read_text("utf-8").splitlines() for kind in ("error", "warnings")
        )
        relay_conditions(errors, warned)
        solution = np.fromfile(folder / "solution").reshape(-1, table.shape[1] - 1).T
    return solution[0], solution[1:]


def _run_child(folder: Path, arguments: list[str], timeout: float, r_libs: str | None) -> None:
    # R and rpy2 both set R_HOME, so the child is the caller's own R if there is one.
    home = os.environ.get("R_HOME")
    rscript = str(Path(home, "bin", "Rscript")) if home else "Rscript"
    variables = os.environ | {"TMPDIR": str(folder)}  # a crashed R leaves its files behind
    if r_libs is not None:
        variables["R_LIBS"] = str(r_libs)
    try:
        child = subprocess.run(
            [rscript, "-e", _PROGRAM, str(BASELINES), str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            env=variables,
            check=False,
        )
    except FileNotFoundError:
        raise RError(
            f"crq needs R, but {rscript} was not found. Put R on PATH, or set R_HOME."
        ) from None
    except subprocess.TimeoutExpired:
        raise RError(
            f"crq did not finish within {timeout:g} seconds and was stopped. Raise `timeout`, or "
            "use fewer rows or covariates."
        ) from None
    if child.returncode == 1:
        raise RError(f"R could not run crq: {child.stderr.decode(errors='replace').strip()}")
    if child.returncode:
        raise RError(
            f"crq crashed its R process (status {child.returncode}); this session is unharmed. "
            "That happens under heavy censoring: drop rare indicators or other covariates, or "
            "try the other `method`."
        )

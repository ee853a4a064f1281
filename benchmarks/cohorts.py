"""Real cohorts as complete cases, with only the covariates known at the start of follow-up."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pysurvq import surv
from rbridge import from_r, r_session

Data = tuple[pd.DataFrame, NDArray[np.void]]


@dataclass(frozen=True)
class _InSurvival:
    """Where a cohort lies in a table of R's survival. `event` and `rows` are pandas expressions."""

    time: str
    event: str
    covariates: str
    categories: str = ""
    rows: str | None = None


_IN_SURVIVAL = {
    "colon": _InSurvival(
        "time",
        "status == 1",
        "rx sex age obstruct perfor adhere nodes differ extent surg",
        rows="etype == 2",
    ),
    "flchain": _InSurvival("futime", "death == 1", "age sex kappa lambda mgus"),
    "gbsg": _InSurvival("rfstime", "status == 1", "age meno size grade nodes pgr er hormon"),
    "lung": _InSurvival("time", "status == 2", "age sex ph.ecog ph.karno pat.karno wt.loss"),
    "mgus2": _InSurvival("futime", "death == 1", "age sex hgb creat mspike"),
    "myeloid": _InSurvival("futime", "death == 1", "trt sex flt3", categories="trt"),
    "nafld1": _InSurvival("futime", "status == 1", "age male bmi"),
    "nwtco": _InSurvival("edrel", "rel == 1", "instit histol stage study age"),
    "pbc": _InSurvival(
        "time",
        "status == 2",
        "trt age sex ascites hepato spiders edema bili albumin alk.phos ast protime stage",
    ),
    "retinopathy": _InSurvival("futime", "status == 1", "laser eye age type risk", rows="trt == 0"),
    "rotterdam": _InSurvival(
        "dtime", "death == 1", "year age meno size grade nodes pgr er hormon chemo"
    ),
    "veteran": _InSurvival("time", "status == 1", "trt celltype karno diagtime age prior"),
}
_IN_SKSURV = ("aids", "breast_cancer", "whas500")
SHIPPED = (*_IN_SURVIVAL, *_IN_SKSURV)

PAPER = ("gbsg", "gbsg500", "metabric", "support", "nki70", "flchain")
_PAPER_CATEGORIES = {"support": ["race", "cancer"]}


def shipped_cohort(name: str) -> Data:
    """A fresh copy of a cohort that R's survival or scikit-survival ships."""
    if name in _IN_SKSURV:
        return _from_sksurv(name)
    spec, table = _IN_SURVIVAL[name], survival_table(name)
    if spec.rows:
        table = table.query(spec.rows)
    covariates = spec.covariates.split()
    table = table.dropna(subset=[spec.time, *covariates]).reset_index(drop=True)
    X = table[covariates].astype(dict.fromkeys(spec.categories.split(), "category"))
    return X, surv(table[spec.time], table.eval(spec.event))


def paper_cohort(name: str, folder: Path) -> Data:
    """A cohort of the papers, from a file of covariates, `time` and `event`."""
    table = pd.read_csv(folder / f"{name}.csv")
    X = table.drop(columns=["time", "event"])
    X = X.astype(dict.fromkeys(_PAPER_CATEGORIES.get(name, []), "category"))
    return X, surv(table["time"], table["event"])


def survival_table(name: str) -> pd.DataFrame:
    """A whole table of R's survival: factors as categories, numbers as floats, `NA` as NaN."""
    return _read_from_r(name).copy()


@cache
def _read_from_r(name: str) -> pd.DataFrame:
    with r_session() as r:
        table = from_r(r.baseenv["getExportedValue"]("survival", name))
    numbers = table.select_dtypes("number").columns
    return table.astype(dict.fromkeys(numbers, float)).reset_index(drop=True)


def _from_sksurv(name: str) -> Data:
    from sksurv import datasets

    X, y = getattr(datasets, f"load_{name}")()
    event, time = y.dtype.names
    # whas500's length of stay ends at an early death, and aids has its treatment twice.
    X = X.drop(columns=["los", "txgrp"], errors="ignore")
    return X, surv(y[time], y[event])

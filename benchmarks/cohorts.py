"""Real cohorts, with only the covariates known at the start of follow-up."""

from collections.abc import Sequence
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

# Each cohort's package, time, status and covariates.
_COMPETING = {
    "mgus2": ("survival", "ptime", "status", _IN_SURVIVAL["mgus2"].covariates),
    "pbc": ("survival", "time", "status", "age sex edema bili albumin protime stage"),
    "transplant": ("survival", "futime", "status", "age sex abo year"),
    "Melanoma": ("riskRegression", "time", "status", "age sex thick ulcer epicel invasion"),
    "bmt": ("timereg", "time", "cause", "platelet age tcell"),
}
COMPETING = tuple(_COMPETING)


def shipped_cohort(name: str, *, complete: bool = True, also: Sequence[str] = ()) -> Data:
    """A fresh copy of a cohort that R's survival or scikit-survival ships, with `also` columns."""
    if name in _IN_SKSURV:
        return _from_sksurv(name)
    spec, table = _IN_SURVIVAL[name], survival_table(name)
    if spec.rows:
        table = table.query(spec.rows)
    covariates = [*spec.covariates.split(), *also]
    table = table.dropna(subset=[spec.time, *covariates * complete]).reset_index(drop=True)
    X = table[covariates].astype(dict.fromkeys(spec.categories.split(), "category"))
    return X, surv(table[spec.time], table.eval(spec.event))


def competing_cohort(name: str) -> Data:
    """Complete cases, with the status 0 for censoring and 1 or 2 for a cause."""
    package, time, status, covariates = _COMPETING[name]
    table = survival_table(name, package).dropna(subset=covariates.split())
    if name == "transplant":  # the few who withdrew are censored
        table["status"] = table["event"].astype(str).map({"death": 1, "ltx": 2}).fillna(0)
    if name == "mgus2":
        table["status"] = np.where(table["pstat"] == 1, 1, 2 * table["death"])
    X = table[covariates.split()].reset_index(drop=True)
    return X, surv(table[time], table[status], censored=0)


def paper_cohort(name: str, folder: Path) -> Data:
    """A cohort of the papers."""
    X, y = read_cohort(folder / f"{name}.csv")
    return X.astype(dict.fromkeys(_PAPER_CATEGORIES.get(name, []), "category")), y


def read_cohort(path: Path) -> Data:
    """From a file of covariates, `time` and `event`. Its text columns are categories."""
    table = pd.read_csv(path, keep_default_na=False)
    X = table.drop(columns=["time", "event"])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    return X, surv(table["time"], table["event"])


def survival_table(name: str, package: str = "survival") -> pd.DataFrame:
    """A whole table of an R package: factors as categories, numbers as floats, `NA` as NaN."""
    return _read_from_r(name, package).copy()


@cache
def _read_from_r(name: str, package: str) -> pd.DataFrame:
    with r_session() as r:
        if package == "survival":  # data() does not find the tables that share a file
            table = from_r(r.baseenv["getExportedValue"](package, name))
        else:
            tables = r.baseenv["new.env"]()
            r.r["data"](list=name, package=package, envir=tables)
            table = from_r(tables[name])
    numbers = table.select_dtypes("number").columns
    return table.astype(dict.fromkeys(numbers, float)).reset_index(drop=True)


def _from_sksurv(name: str) -> Data:
    from sksurv import datasets

    X, y = getattr(datasets, f"load_{name}")()
    event, time = y.dtype.names
    # whas500's length of stay ends at an early death, and aids has its treatment twice.
    X = X.drop(columns=["los", "txgrp"], errors="ignore")
    return X, surv(y[time], y[event])

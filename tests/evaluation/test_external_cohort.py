"""Developed on rotterdam and validated on gbsg, for recurrence-free survival in days."""

import numpy as np

import pysurvq as sq
import rbridge
from benchmarks.cohorts import survival_table

COLUMNS = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]
COX = """function(data) {
  library(survival); library(splines)
  coxph(Surv(time, event) ~ ns(age, 3) + meno + size + grade + ns(log1p(nodes), 2) +
          ns(log1p(pgr), 3) + ns(log1p(er), 3) + hormon, data, model = TRUE)
}"""


def test_cnq_is_no_worse_than_coxph_with_splines():
    rotterdam, gbsg = survival_table("rotterdam"), survival_table("gbsg")
    # gbsg enrolled only node-positive patients, and records size in millimetres.
    rotterdam = rotterdam[rotterdam["nodes"] > 0]
    X = rotterdam[COLUMNS]
    size = np.array(["<=20", "20-50", ">50"])[np.searchsorted([20, 50], gbsg["size"])]
    time = np.where(rotterdam["recur"] == 1, rotterdam["rtime"], rotterdam["dtime"])
    event = np.maximum(rotterdam["recur"], rotterdam["death"])
    with rbridge.r_session() as robjects:
        cox = robjects.r(COX)(rbridge.to_r(X.assign(time=time, event=event)))
    models = {
        "cnq": sq.CNQ(random_state=0).fit(X, sq.surv(time, event)),
        "cox": rbridge.FittedInR(cox),
    }
    y_new = sq.surv(gbsg["rfstime"], gbsg["status"])
    result = sq.validate_models(models, gbsg[COLUMNS].assign(size=size), y_new, n_bootstrap=0)
    loss = result.summary().set_index("model")["pinball"]
    assert loss["cnq"] <= loss["cox"] < loss["Kaplan-Meier"]

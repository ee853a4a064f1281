"""CNQ against R's baselines, and a plot, once the extras `plot` and `r` are added."""

import pysurvq as sq
import rbridge

with rbridge.r_session() as robjects:
    gbsg = rbridge.from_r(robjects.r("survival::gbsg"))

X, y = gbsg[["age", "nodes", "pgr"]], sq.surv(gbsg["rfstime"], gbsg["status"])
models = {"cnq": sq.CNQ(), "coxph": rbridge.CoxPH(), "crq": rbridge.CRQ()}
comparison = sq.compare_models(models, X, y, n_folds=2, random_state=0)
print(comparison.summary()[["model", "pinball", "concordance"]])
assert comparison.failures.empty, comparison.failures
assert comparison.summary()["model"].iloc[-1] == "Kaplan-Meier"
sq.plot.comparison(comparison)

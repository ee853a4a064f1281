#' ---
#' title: "For Python users"
#' output:
#'   rmarkdown::html_vignette:
#'     math_method: null
#' ---
#'
#' How soon might breast cancer return in a given patient, and does CNQ predict that better than
#' the models that you already use? This page is also a script: `python vignettes/python-users.py`.
#' It needs the extras `plot`, `peers` and `r`.
#'
#' ## The data
#'
#' `gbsg` is a trial in node-positive breast cancer that comes with R's survival package.
#' `rbridge.from_r` turns it into a pandas data frame. Fitting CNQ itself needs no R.

# %% data
import matplotlib.pyplot as plt
import numpy as np
from lifelines import CoxPHFitter, WeibullAFTFitter
from sklearn.model_selection import GridSearchCV, train_test_split
from sksurv.ensemble import RandomSurvivalForest

import pysurvq as sq
import rbridge

with rbridge.r_session() as robjects:
    gbsg = rbridge.from_r(robjects.r("survival::gbsg"))

X = gbsg[["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]]
y = sq.surv(gbsg["rfstime"] / 365.25, gbsg["status"])
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)

#' `y` is a structured array of events and times. scikit-survival's own outcomes work too. For
#' competing risks or delayed entry, give `sq.surv` the argument `censored` or `entry`.
#'
#' ## Arrays in, arrays out
#'
#' `X` may be an array or a data frame. A data frame may hold categories and text, and its columns
#' are matched by name when you predict.

# %% arrays
model = sq.CNQ(random_state=0).fit(X_train, y_train)
patients = X_test[:5]
print(model.predict_quantiles(patients, [0.1, 0.25, 0.5]).round(1))
print(model.predict_survival(patients, [2, 5]).round(2))

#' Each row is a patient. The first table has the years by which 10%, 25% and 50% of such women have
#' a recurrence or die. `inf` means that this share is not reached within the trial's follow-up,
#' `model.max_time_`. The second has the chance of being free of both at two and five years.

# %% profiles, fig.cap = "Predicted quantiles, and what happened to each patient."
sq.plot.profiles(sq.patient_profiles(model, patients, y_test[:5]))
plt.show()

#' The span of the quantiles shows how much such patients differ. It is not a confidence interval.
#' To learn how well the model knows a prediction, pass `confidence`.

# %% confidence
estimate, lower, upper = model.predict_survival(patients, [5], confidence=0.95)
print(np.hstack([estimate, lower, upper]).round(2))

#' ## scikit-learn
#'
#' The models work in pipelines and searches. Search by the pinball loss, because the default
#' `score`, concordance, is blind to calibration. Here a tenth of the values of `pgr` are missing.
#' With `missing="impute"` the model learns to fill them in, from each fold's training rows.

# %% search
with_gaps = X_train.assign(pgr=X_train["pgr"].mask(np.arange(len(X_train)) % 10 == 0))
search = GridSearchCV(
    sq.CNQ(missing="impute", random_state=0),
    {"shrinkage": [0.25, 1, 4]},
    scoring=sq.metrics.scorer("pinball", horizon=5),
    cv=3,
).fit(with_gaps, y_train)
print(search.best_params_, (-search.cv_results_["mean_test_score"]).round(3))

#' ## lifelines, scikit-survival and R, side by side
#'
#' `compare_models` fits each model to the same folds and reads each as a predicted distribution, so
#' that one set of scores serves them all. `rbridge.CoxPH` and `rbridge.CRQ` are R's `coxph` and
#' `quantreg::crq`, run through rpy2.

# %% compare
models = {
    "CNQ": sq.CNQ(),
    "Weibull (lifelines)": WeibullAFTFitter(),
    "forest (sksurv)": RandomSurvivalForest(n_estimators=50, min_samples_leaf=15),
    "coxph (R)": rbridge.CoxPH(),
    "crq (R)": rbridge.CRQ(),
}
comparison = sq.compare_models(models, X, y, random_state=0)
columns = ["model", "pinball", "concordance", "ibs", "crossing"]
print(comparison.summary()[columns].round(3).to_string(index=False))

# %% comparison, fig.cap = "The differences between the models, and their calibration."
sq.plot.comparison(comparison, type="details")
plt.show()

#' Lower is better for `pinball`, the error of the quantiles, and for `ibs`, that of the survival
#' probabilities. `Kaplan-Meier` ignores the covariates and marks the floor. `crossing` is the share
#' of patients whose quantiles came out of order. The first panel is the one that ranks: it shows
#' each model's loss less the best one's, and an interval that covers zero leaves their order open.
#'
#' ## Models that are already fitted
#'
#' `validate_models` scores fits from any of these libraries on new patients. `FittedInR` wraps a
#' fit made by R code of your own, here with a formula that has splines.

# %% validate
table = X_train.assign(years=y_train["time"], status=y_train["event"])
with rbridge.r_session() as robjects:
    fit_in_r = robjects.r("""
        function(data) survival::coxph(
          survival::Surv(years, status) ~ splines::ns(age, 3) + log(nodes) + log1p(pgr),
          data, model = TRUE
        )
    """)
    spline_cox = rbridge.FittedInR(fit_in_r(rbridge.to_r(table)))

fitted = {
    "CNQ": model,
    "Cox (lifelines)": CoxPHFitter().fit(table, "years", "status"),
    "spline Cox (R)": spline_cox,
}
validation = sq.validate_models(fitted, X_test, y_test, time=3, random_state=0)
print(validation.summary()[columns].round(3).to_string(index=False))

# %% validation, fig.cap = "The validation, in the held-out patients."
sq.plot.validation(validation)
plt.show()

#' The panels show how well the models rank the patients, whether their risks are right, how close
#' their predictions are over time, and whether treating by them would beat treating everyone or
#' nobody. `print(validation)` gives the same report in numbers. With some 200 patients the
#' intervals are wide, and these models are hard to tell apart.
#'
#' ## The effect of a treatment
#'
#' An adjusted contrast gives every woman each value of `hormon` in turn, and compares the mean
#' curves. CNQ shrinks effects towards zero, so the variable under study goes in `unpenalized`. Only
#' some of these women were randomised to hormonal therapy, so the contrast may still be confounded.

# %% contrast
unshrunk = sq.CNQ(unpenalized=["hormon"], random_state=0).fit(X, y)
print(sq.group_contrast(unshrunk, X, "hormon", adjusted=True, measure="risk", horizon=[2, 5]))

#' ## What not to conclude
#'
#' - **A random split is not external validation.** These patients come from the same trial.
#' - **A small lead is not a win.** The order of close models changes with `random_state`.
#' - **`inf` is not a missing value.** Dropping it drops the patients who do best. For a mean, use
#'   `predict_rmst`.
#' - **`predict` gives a risk score**, as in scikit-survival, and not a time as in lifelines.

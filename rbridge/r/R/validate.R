#' Validate fitted models on new data
#'
#' @description
#' Scores fitted models on data that they were not fitted to, with bootstrap intervals and paired
#' differences. The Kaplan-Meier curve of the new data is added as the floor that a useful model
#' must beat, and censoring weights are estimated in the new data too.
#'
#' Rows with a missing covariate for any model are dropped for all, and counted. A model that
#' cannot predict is listed with the reason, and the rest are kept.
#'
#' @section Your own fits:
#' * [survival::coxph()], with splines, strata and weights.
#' * [survival::survreg()], with any of its own distributions.
#' * `quantreg::crq()` with the method `"Portnoy"` or `"PengHuang"`, fitted to `Surv(time, status)`
#'   or to `Surv(log(time), status)`.
#'
#' A `crq` fit, and a stratified `coxph` fit without `x = TRUE`, keep too little to predict from:
#' the data that they were fitted to must still exist under the same name.
#'
#' @param models A named list of fits, or one fit, from [cnq()], [nsotree()], [tune()] or the
#'   functions below.
#' @param newdata A data frame with the covariates and the outcome.
#' @param outcome The outcome in `newdata`, such as `Surv(rfstime, status)`, in the time unit of
#'   training. By default it is the left side of the models' formulas, which must then agree.
#' @param weights Case weights, looked up in `newdata`.
#' @param cluster A label for each row's subject, looked up in `newdata`. Subjects are resampled
#'   whole. The default is the cluster of the first model that has one, if `newdata` holds it.
#' @param n_bootstrap The number of bootstrap resamples. The default is 1000.
#' @param n_jobs The number of worker processes, or -1 for one per core. The result is the same.
#' @inheritParams compare_models
#' @return A `pysurvq_validation`: see [evaluation-results].
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' formula <- Surv(time, status) ~ age + sex + ph.ecog
#' early <- lung[1:150, ]
#' fits <- list(cnq = cnq(formula, early), cox = coxph(formula, early))
#' result <- validate_models(fits, lung[151:228, ], time = 365, n_bootstrap = 200)
#' result
#' plot(result, type = "calibration")
#' @export
validate_models <- function(models, newdata, outcome = NULL, weights = NULL, cluster = NULL,
                            taus = NULL, horizon = NULL, time = NULL, n_bootstrap = NULL,
                            confidence = NULL, random_state = NULL, n_jobs = NULL) {
  random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  study <- new_study(name_fits(models), newdata, rlang::enquo(weights), rlang::enquo(cluster))
  observed <- study_outcome(study, rlang::enquo(outcome))
  # In place of a distribution, text says why there is none.
  distributions <- lapply(study$models, function(fit) {
    tryCatch(predict_fit(fit, study$data)$distribution, error = conditionMessage)
  })
  scored <- python_object_given(
    "rbridge.evaluation.validate", distributions, py_y(observed),
    sample_weight = study$weights, groups = study$cluster, taus = py_vector(taus),
    horizon = as_time(horizon, observed), time = as_time(time, observed),
    n_bootstrap = n_bootstrap, confidence = confidence, random_state = random_state, n_jobs = n_jobs
  )
  new_scores(scored, length(study$incomplete))
}

#' Validate fitted models on new data
#'
#' @description
#' Reports the discrimination, calibration, overall accuracy and usefulness of fitted models on data
#' that they were not fitted to, with intervals and paired differences. The Kaplan-Meier curve of
#' the new data, or with competing risks its Aalen-Johansen curve, is added as the null model that a
#' useful one must beat. Censoring weights are estimated in the new data too.
#'
#' A model's own training rows are recognised, and the result is then labelled as apparent
#' performance. Use [compare_models()] for an honest estimate from one cohort.
#'
#' Rows with a missing covariate for any model are dropped for all, and counted. A model that
#' cannot predict is listed with the reason, and the rest are kept.
#'
#' @section Your own fits:
#' * [survival::coxph()], with splines, strata, weights and `(start, stop]` rows.
#' * [survival::survreg()], with any of its own distributions.
#' * `quantreg::crq()` with the method `"Portnoy"` or `"PengHuang"`, fitted to `Surv(time, status)`
#'   or to `Surv(log(time), status)`.
#' * Any fit with a `riskRegression::predictRisk()` method, such as those of `rms::cph()`, `ranger`,
#'   `randomForestSRC`, `flexsurv`, `CSC()` and `FGR()`.
#' * Risks from anywhere else, through [predicted_risks()]. A measure that they cannot support is
#'   missing, and a note says why.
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
#' @param cluster A label for each row's subject, looked up in `newdata`. A subject's rows count
#'   as one in the intervals. The default is the cluster of the first model that has one, if
#'   `newdata` holds it.
#' @param n_bootstrap By default, intervals come from each subject's influence on the scores, with
#'   no resampling. A number asks for bootstrap-t intervals from that many resamples; 0, for none.
#' @param n_jobs The number of worker processes, or -1 for one per core. The result is the same.
#' @inheritParams compare_models
#' @return A `pysurvq_validation`: see [evaluation-results].
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' formula <- Surv(time, status) ~ age + sex + ph.ecog
#' early <- lung[1:150, ]
#' fits <- list(cnq = cnq(formula, early), cox = coxph(formula, early))
#' result <- validate_models(fits, lung[151:228, ], time = 365)
#' result
#' plot(result)
#' @export
validate_models <- function(models, newdata, outcome = NULL, weights = NULL, cluster = NULL,
                            taus = NULL, horizon = NULL, time = NULL, n_bootstrap = NULL,
                            confidence = NULL, random_state = NULL, n_jobs = NULL, cause = NULL,
                            by = NULL, thresholds = NULL, censoring = NULL, weight_type = NULL) {
  random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  study <- new_study(name_fits(models), newdata, rlang::enquo(weights), rlang::enquo(cluster))
  observed <- study_outcome(study, rlang::enquo(outcome))
  time <- as_time(time, observed)
  # In place of a distribution, text says why there is none.
  distributions <- lapply(study$models, function(fit) {
    exact_at <- if (is.numeric(time) && length(time) == 1 && isTRUE(time > 0)) time
    tryCatch(predict_fit(fit, study$data, exact_at)$distribution, error = conditionMessage)
  })
  apparent <- Filter(function(fit) was_fitted_to(fit, observed, study), study$working)
  scored <- python_object_given(
    "rbridge.evaluation.validate", distributions, py_y(observed), as.list(names(apparent)),
    sample_weight = study$weights, groups = study$cluster, weight_type = weight_type,
    cause = study_cause(cause, study, observed),
    by = subgroups_of(rlang::enquo(by), newdata, study$rows),
    taus = py_vector(taus), horizon = as_time(horizon, observed), time = time,
    thresholds = py_vector(thresholds), censoring = study_censoring(censoring, study),
    n_bootstrap = n_bootstrap, confidence = confidence, random_state = random_state, n_jobs = n_jobs
  )
  new_scores(scored, length(study$incomplete))
}

# Whether the rows scored are a fit's training rows: all of them or, by their names, a part.
was_fitted_to <- function(fit, observed, study) {
  if (inherits(fit, "pysurvq_fit")) {
    design <- training_of(fit)$design
    times <- stats::setNames(design$time %||% numeric(), rownames(design$data)[design$rows])
    is_all <- call_python("rbridge.evaluation.is_training_data", fit, py_y(observed))
  } else {
    y <- if (is.list(fit) && inherits(fit[["y"]], "Surv")) fit[["y"]] else matrix(0, 0, 2)
    times <- stats::setNames(unclass(y)[, ncol(y) - 1], rownames(y))
    is_all <- is_training_data(fit, observed)
  }
  same <- times[rownames(study$data)] == observed$time
  # Another cohort with the same row numbers has a few equal times by chance.
  is_all || (sum(same, na.rm = TRUE) >= 20 && isTRUE(all(same)))
}

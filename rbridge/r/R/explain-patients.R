#' Profiles of chosen patients
#'
#' Each patient's predicted quantiles, beside what happened to them if `newdata` has the outcome.
#' If that outcome has an entry time, the quantiles are given survival to it.
#'
#' @param newdata A data frame with a row per patient. A row with a missing covariate gives `NA`,
#'   unless the model imputes.
#' @param given A time to which the patients are known to have survived: one, or one for each.
#' @param confidence A level such as 0.95, to add a confidence interval for each quantile.
#' @param labels A name for each patient, looked up in `newdata`. The default is the row names.
#' @inheritParams quantile_effects
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `patient`, `tau`, `quantile` (`Inf` if not
#'   reached), the end of the model's `follow_up` and, with `confidence`, `lower` and `upper`. With
#'   an outcome it has `time`, `event` and, for an event of another cause, `competing`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung[-(1:6), ])
#' result <- patient_profiles(fit, lung[1:6, ])
#' result
#' plot(result)
#' @export
patient_profiles <- function(fit, newdata, taus = NULL, labels = NULL, outcome = NULL,
                             cause = NULL, given = NULL, confidence = NULL) {
  newdata <- as_table(newdata, "newdata")
  labels <- look_up(rlang::enquo(labels), "labels", newdata) %||% rownames(newdata)
  if (length(labels) != nrow(newdata)) {
    refuse("`labels` must have one value for each of the ", nrow(newdata), " rows.")
  }
  study <- new_study(one_fit(fit), newdata)
  outcome <- rlang::enquo(outcome)
  known <- !rlang::quo_is_null(outcome) || has_outcome(fit, newdata)
  study$incomplete <- NULL
  result <- run_analysis(
    "pysurvq.patient_profiles", "profiles", study,
    list(python_models(study)[[1]], row_numbers(study)),
    list(
      y = if (known) py_y(study_outcome(study, outcome)), taus = py_vector(taus),
      cause = study_cause(cause, study), confidence = confidence,
      given = py_vector(per_row(fit_time(given, fit), "given", study, newdata))
    )
  )
  taus <- unique(result$tau)
  result <- in_place(result, study, nrow(newdata), length(taus))
  result$patient <- rep(make.unique(paste(labels)), each = length(taus))
  result$tau <- taus
  result
}

has_outcome <- function(fit, data) {
  needed <- if (inherits(fit, "pysurvq_fit")) {
    fit$blueprint$outcome$variables
  } else {
    all.vars(fit$terms[[2]])
  }
  length(needed) > 0 && all(needed %in% names(data))
}

#' Every residual of a fit, with a plot
#'
#' The four kinds of [residuals()][residuals.pysurvq_fit] side by side, for our fits and for R's
#' own. The plot shows the CNQ paper's residual, log time less the log of the predicted median.
#'
#' @param newdata A data frame with the covariates and the outcome. A row with a missing covariate
#'   gives `NA`, unless the model imputes.
#' @inheritParams quantile_effects
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with a row per row of `newdata`: `time`, `event`,
#'   the predicted `median`, `residual`, `cox_snell`, `martingale` and `deviance`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + karno + celltype, data = veteran)
#' result <- residual_table(fit, veteran)
#' head(result)
#' plot(result)
#' @export
residual_table <- function(fit, newdata, outcome = NULL, cause = NULL) {
  newdata <- as_table(newdata, "newdata")
  study <- new_study(one_fit(fit), newdata)
  study$incomplete <- NULL
  observed <- study_outcome(study, rlang::enquo(outcome))
  result <- run_analysis(
    "rbridge.explanation.residuals", "residuals", study,
    list(python_models(study)[[1]], row_numbers(study), py_y(observed)),
    list(cause = study_cause(cause, study, observed))
  )
  in_place(result, study, nrow(newdata))
}

#' Loss and coverage by the width of the predicted interval
#'
#' Splits held-out subjects into thirds by the width of their 80% interval, to show whether a wide
#' interval marks a subject who is hard to predict. Intervals are cut off at the horizon, so compare
#' `coverage` with `expected`, not with 0.8. Subjects of equal width stay in one tercile.
#'
#' @inheritParams quantile_importance
#' @inheritParams quantile_effects
#' @return An [analysis][print.pysurvq_analysis] with `tercile`, `n`, `events`, the mean `width`,
#'   the restricted `pinball` loss, `coverage` with its limits `lower` and `upper`, `expected`,
#'   and the share of intervals whose upper end is `not_reached` by the horizon.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + karno + celltype, data = veteran[c(TRUE, FALSE), ])
#' width_terciles(fit, veteran[c(FALSE, TRUE), ])
#' @export
width_terciles <- function(fit, newdata, taus = NULL, horizon = NULL, outcome = NULL,
                           weights = NULL, cause = NULL, censoring = NULL, confidence = NULL,
                           cluster = NULL, weight_type = NULL) {
  newdata <- as_table(newdata, "newdata")
  study <- new_study(
    one_fit(fit), newdata, rlang::enquo(weights), rlang::enquo(cluster),
    weight_type = weight_type
  )
  observed <- study_outcome(study, rlang::enquo(outcome))
  run_analysis(
    "pysurvq.width_terciles", "terciles", study,
    list(python_models(study)[[1]], row_numbers(study), py_y(observed)),
    c(study_weights(study), list(
      taus = py_vector(taus), horizon = as_time(horizon, observed), confidence = confidence,
      cause = study_cause(cause, study, observed), censoring = study_censoring(censoring, study)
    ))
  )
}

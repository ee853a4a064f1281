#' Predicted risks for riskRegression
#'
#' Lets `riskRegression::Score()` score a fit beside other models, with or without
#' cross-validation.
#'
#' @inheritParams predict.pysurvq_fit
#' @param times Times in the unit of the training outcome.
#' @param cause With competing risks, the label of a cause or its position among them.
#' @param ... Ignored: `Score()` passes arguments that only other models use.
#' @return A matrix of the probabilities of the event by each time, with a row per row of
#'   `newdata`.
#' @examplesIf pysurvq_available() && requireNamespace("riskRegression", quietly = TRUE)
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex, data = lung)
#' riskRegression::predictRisk(fit, lung[1:3, ], times = c(180, 365))
#' @exportS3Method riskRegression::predictRisk
predictRisk.pysurvq_fit <- function(object, newdata, times, cause = NULL, ...) {
  stats::predict(object, newdata, type = "incidence", times = times, cause = cause)
}

#' Residuals of a fit
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param type One of
#'   * `"martingale"`, the default as for a Cox model: the status minus the predicted cumulative
#'     hazard at the subject's own time;
#'   * `"deviance"`: the same, transformed to be more symmetric;
#'   * `"coxsnell"`: that cumulative hazard;
#'   * `"median"`: log time minus the log of the predicted median, as in the CNQ paper. It is a
#'     lower bound for a censored subject, and `-Inf` where the median is not reached.
#' @param newdata Rows with covariates and outcomes. The default is the training rows.
#' @param cause With competing risks, the cause whose residuals are wanted.
#' @param ... Not used.
#' @return A vector with a value per row. The first three types are `NA` for a subject who outlives
#'   the follow-up of training.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + ph.ecog, data = lung, na.action = na.exclude)
#' plot(lung$age, residuals(fit))
#' @importFrom stats residuals
#' @export
residuals.pysurvq_fit <- function(object, type = "martingale", newdata = NULL, cause = NULL, ...) {
  check_dots(...)
  columns <- c(
    martingale = "martingale", deviance = "deviance", coxsnell = "cox_snell", median = "residual"
  )
  column <- columns[[check_choice(type, "type", names(columns))]]
  design <- new_design(object, newdata, outcome = TRUE)
  table <- do.call(call_python, drop_null(list(
    "pysurvq.residuals", object, py_x(design), py_y(design),
    cause = fit_cause(object, cause)
  )))
  label_rows(table[[column]], design)
}

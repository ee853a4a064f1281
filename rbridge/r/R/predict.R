#' Predict from a fit
#'
#' @description
#' Quantiles of survival time, survival probabilities, restricted means and risk scores, all from
#' the one distribution that the model predicts for each row.
#'
#' Nothing past the follow-up of training is made up. A quantile there is `Inf`, meaning "not
#' reached". A survival probability or restricted mean there is `NA`, with a warning.
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param newdata A data frame with the variables of the formula's right side, matched by name. A
#'   row with a missing covariate gives `NA`. The default is the training rows, which a fit has
#'   only in the session that made it.
#' @param type What to predict:
#'   * `"quantile"`: the time by which a share `taus` of such subjects will have had the event;
#'   * `"survival"`: the probability of being free of the event at each of `times`;
#'   * `"rmst"`: the expected time free of the event up to `horizon`;
#'   * `"score"`: a number that is higher for riskier subjects;
#'   * `"expected"`: the cumulative hazard at the row's own time, for which `newdata` needs the
#'     outcome;
#'   * `"lp"` and `"risk"`, for a tree: the log hazard ratio, and the hazard ratio;
#'   * `"leaf"`, for a tree: the node of the row's leaf, as numbered by [rules()].
#'
#'   The default is `"survival"` if `times` is given, `"rmst"` if `horizon` is, and otherwise
#'   `"quantile"`.
#' @param taus Levels between 0 and 1, in any order. The default is 0.1, 0.25, 0.5, 0.75 and 0.9.
#' @param times,horizon Times in the unit of the training outcome. `horizon` is one time.
#' @param ... Not used.
#' @return For `"quantile"` and `"survival"`, a matrix with a row per row of `newdata` and a column
#'   per level or time, in the order asked. Otherwise a vector.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' patients <- data.frame(age = c(55, 75), sex = c(2, 1), ph.ecog = c(0, 2))
#' predict(fit, patients, taus = c(0.1, 0.5))
#' predict(fit, patients, type = "survival", times = c(180, 365))
#' predict(fit, patients, type = "rmst", horizon = 365)
#' @export
predict.pysurvq_fit <- function(object, newdata = NULL, type = NULL, taus = NULL, times = NULL,
                                horizon = NULL, ...) {
  check_dots(...)
  asked <- drop_null(list(taus = taus, times = times, horizon = horizon))
  type <- prediction_type(object, type, names(asked))
  if (type == "expected") {
    return(stats::residuals(object, "coxsnell", newdata))
  }
  design <- new_design(object, newdata)
  x <- py_x(design)
  if (type == "quantile") taus <- taus %||% default_taus()
  times <- as_time(times, object)
  values <- switch(type,
    quantile = call_method(object, "predict_quantiles", x, py_vector(taus)),
    survival = call_method(object, "predict_survival", x, py_vector(times)),
    rmst = call_method(object, "predict_rmst", x, as_time(horizon, object)),
    score = call_method(object, "predict", x),
    lp = call_method(object, "predict_log_hazard", x),
    risk = exp(call_method(object, "predict_log_hazard", x)),
    leaf = call_method(object, "apply", x)
  )
  label_rows(values, design, sprintf("%.10g", as.double(taus %||% times)))
}

prediction_arguments <- c(quantile = "taus", survival = "times", rmst = "horizon")

prediction_type <- function(fit, type, given) {
  types <- c(names(prediction_arguments), "score", "expected")
  if (inherits(fit, "nsotree")) {
    types <- c(types, "lp", "risk", "leaf")
  } else if (rlang::is_string(type, c("lp", "risk"))) {
    refuse("A CNQ fit has no hazard ratios. To rank subjects by risk, use type = \"score\".")
  }
  implied <- c(names(prediction_arguments)[prediction_arguments %in% given], "quantile")[1]
  type <- check_choice(type %||% implied, "type", types)
  needed <- prediction_arguments[names(prediction_arguments) == type]
  for (name in setdiff(given, needed)) {
    refuse("`", name, "` is not used with type = \"", type, "\". Remove it, or change `type`.")
  }
  for (name in setdiff(needed, c(given, "taus"))) {
    refuse("type = \"", type, "\" needs `", name, "`.")
  }
  type
}

default_taus <- function() {
  session$taus <- session$taus %||% unlist(call_python("rbridge.fits.default_taus"))
  session$taus
}

# Pads `values` to the rows offered, and names their rows and columns.
label_rows <- function(values, design, columns = NULL) {
  values <- pad_rows(values, design)
  rows <- as.character(attr(design$data, "row.names")[result_rows(design)])
  if (is.matrix(values)) {
    dimnames(values) <- list(rows, columns)
  } else {
    names(values) <- rows
  }
  values
}

result_rows <- function(design) {
  if (design$pad) design$offered else design$rows
}

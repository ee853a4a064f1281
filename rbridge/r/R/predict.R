#' Predict from a fit
#'
#' @description
#' Quantiles of survival time, survival probabilities, cumulative incidences, restricted means and
#' risk scores, all from the one distribution that the model predicts for each row.
#'
#' Nothing past the follow-up of training is made up. A quantile there is `Inf`, meaning "not
#' reached". A survival probability or restricted mean there is `NA`, with a warning.
#'
#' @param object A fit from [cnq()], [nsotree()] or [recalibrate()].
#' @param newdata A data frame with the variables of the formula's right side, matched by name. A
#'   row with a missing covariate gives `NA`, unless the fit imputes. The default is the training
#'   rows, which a fit has only in the session that made it.
#' @param type What to predict:
#'   * `"quantile"`: the time by which a share `taus` of such subjects will have had the event;
#'   * `"survival"`: the probability of being free of every event at each of `times`;
#'   * `"incidence"`: the probability of the event, or of `cause`, by each of `times`;
#'   * `"rmst"`: the expected time free of the event up to `horizon`;
#'   * `"score"`: a number that is higher for riskier subjects;
#'   * `"expected"`: the cumulative hazard at the row's own time, for which `newdata` needs the
#'     outcome;
#'   * `"lp"` and `"risk"`, for a tree: the log hazard ratio, and the hazard ratio;
#'   * `"leaf"`, for a tree: the node of the row's leaf, as numbered by [rules()].
#'
#'   The default is `"survival"` if `times` is given, `"incidence"` if `cause` is too, `"rmst"` if
#'   `horizon` is, and otherwise `"quantile"`.
#' @param taus Levels between 0 and 1, in any order. The default is 0.1, 0.25, 0.5, 0.75 and 0.9.
#'   A cause reaches only low levels, so its default is those shares of its incidence in training.
#' @param times,horizon Times in the unit of the training outcome. `horizon` is one time.
#' @param cause With competing risks, the label of a cause or its position among them. Without it,
#'   quantiles, restricted means and scores are of the first event of any kind.
#' @param given A time at which the subjects are known to be free of every event, or one for each
#'   row. All times stay on the original axis, and none may come before it.
#' @param confidence A level such as 0.95, to get pointwise confidence limits too.
#' @param se.fit,interval Refused, with a pointer to `confidence`.
#' @param ... Not used.
#' @return For `"quantile"`, `"survival"` and `"incidence"`, a matrix with a row per row of
#'   `newdata` and a column per level or time, in the order asked. Otherwise a vector. With
#'   `confidence`, a list of three such results: `estimate`, `lower` and `upper`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' patients <- data.frame(age = c(55, 75), sex = c(2, 1), ph.ecog = c(0, 2))
#' predict(fit, patients, taus = c(0.1, 0.5))
#' predict(fit, patients, type = "survival", times = c(180, 365))
#' predict(fit, patients, type = "rmst", horizon = 365)
#' predict(fit, patients, times = 730, given = 365, confidence = 0.95)
#' @export
predict.pysurvq_fit <- function(object, newdata = NULL, type = NULL, taus = NULL, times = NULL,
                                horizon = NULL, cause = NULL, given = NULL, confidence = NULL,
                                se.fit = FALSE, interval = "none", ...) {
  if (!isFALSE(se.fit) || !identical(interval, "none")) {
    refuse(
      "Use `confidence = 0.95` in place of `se.fit` and `interval`. It gives a list of the ",
      "estimates and their lower and upper limits."
    )
  }
  check_dots(...)
  asked <- drop_null(list(
    taus = taus, times = times, horizon = horizon, cause = cause, given = given,
    confidence = confidence
  ))
  type <- prediction_type(object, type, names(asked))
  asked$cause <- fit_cause(object, cause)
  if (type == "expected") {
    return(stats::residuals(object, "coxsnell", newdata, cause))
  }
  rows <- rows_to_predict(object, newdata)
  asked <- for_python(asked, type, object, rows$design)
  method <- prediction_types[[type]]$method
  values <- do.call(call_method, c(list(rows$model, method, rows$x), asked))
  columns <- sprintf("%.10g", as.double(asked[["taus"]] %||% asked[["times"]]))
  if (is.null(confidence)) {
    return(label_rows(if (type == "risk") exp(values) else values, rows$design, columns))
  }
  lapply(stats::setNames(values, c("estimate", "lower", "upper")), label_rows, rows$design, columns)
}

# For each type, Python's method, the argument that says where to predict, and the others it takes.
prediction_types <- local({
  all <- c("cause", "given", "confidence")
  list(
    quantile = list(method = "predict_quantiles", at = "taus", takes = all),
    survival = list(method = "predict_survival", at = "times", takes = all[-1]),
    incidence = list(method = "predict_incidence", at = "times", takes = all),
    rmst = list(method = "predict_rmst", at = "horizon", takes = all),
    score = list(method = "predict", takes = all[-3]),
    expected = list(takes = "cause"),
    lp = list(method = "predict_log_hazard", takes = "cause"),
    risk = list(method = "predict_log_hazard", takes = "cause"),
    leaf = list(method = "apply", takes = "cause")
  )
})

prediction_type <- function(fit, type, asked) {
  types <- names(prediction_types)
  if (!inherits(fit, "nsotree")) {
    if (rlang::is_string(type, c("lp", "risk"))) {
      refuse("This fit has no hazard ratios. To rank subjects by risk, use type = \"score\".")
    }
    types <- setdiff(types, c("lp", "risk", "leaf", if (is_recalibrated_peer(fit)) "expected"))
  }
  curve <- if ("cause" %in% asked) "incidence" else "survival"
  implied <- c(c("quantile", curve, "rmst")[c("taus", "times", "horizon") %in% asked], "quantile")
  type <- check_choice(type %||% implied[1], "type", types)
  needed <- prediction_types[[type]]$at
  for (name in setdiff(asked, c(needed, prediction_types[[type]]$takes))) {
    refuse("`", name, "` is not used with type = \"", type, "\". Remove it, or change `type`.")
  }
  for (name in setdiff(needed, c(asked, "taus"))) {
    refuse("type = \"", type, "\" needs `", name, "`.")
  }
  type
}

# The Python `model`, the `x` to ask it about, and the `design` that puts its answers in place.
rows_to_predict <- function(fit, newdata) {
  if (is_recalibrated_peer(fit)) {
    return(corrected_rows(fit, newdata))
  }
  design <- new_design(fit, newdata)
  list(model = fit, x = py_x(design), design = design)
}

for_python <- function(asked, type, fit, design) {
  if (type == "quantile" && is.null(asked$taus)) {
    asked$taus <- unlist(fit$cause_taus[as.character(asked$cause)]) %||% default_taus()
  }
  timed <- intersect(names(asked), c("times", "horizon", "given"))
  asked[timed] <- lapply(asked[timed], as_time, fit)
  if (length(asked$given) > 1) {
    if (length(asked$given) != (n_rows <- length(result_rows(design)))) {
      refuse("`given` has ", length(asked$given), " times, but there are ", n_rows, " rows.")
    }
    if (design$pad) asked$given <- asked$given[design$complete]
  }
  vectors <- intersect(names(asked), c("taus", "times", "given"))
  replace(asked, vectors, lapply(asked[vectors], py_vector))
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

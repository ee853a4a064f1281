#' Results of a comparison, a validation or a search
#'
#' @description
#' [compare_models()], [validate_models()] and [tune()] return lists of plain data frames, which
#' can be saved, printed and plotted without Python.
#'
#' `summary()` has a row per model or candidate, lowest pinball loss first. For models, it holds:
#'
#' | Column | Meaning |
#' |---|---|
#' | `pinball` | Pinball loss of the log quantiles, restricted to the horizon. Lower is better. |
#' | `concordance` | Harrell's concordance, over all of follow-up |
#' | `uno`, `antolini` | Uno's and the time-dependent concordance, up to the horizon |
#' | `auc` | The area under the ROC curve at `time` |
#' | `ibs`, `brier` | The integrated Brier score, and the Brier score at `time` |
#' | `ipa` | The share of the null model's Brier score that the model removes |
#' | `observed_expected`, `slope` | Observed over expected risk, and the calibration slope |
#' | `ici`, `e50`, `e90` | The mean, median and 90th percentile of the error in predicted risk |
#' | `coverage_50`, `coverage_80` | How often the 50% and 80% intervals hold the outcome |
#' | `crossing` | The share of rows whose quantiles are out of order before sorting |
#' | `not_reached`, `not_estimated` | Shares of quantiles past follow-up, or given up on |
#' | `fit_seconds`, `failed` | In a comparison: the mean time of a fit, and the splits that failed |
#'
#' @section Elements:
#' | Element | Contents |
#' |---|---|
#' | `scores` | Each score with its interval |
#' | `differences`, `gaps` | Paired differences: of every pair, and of each model from the best |
#' | `levels`, `intervals` | Loss and calibration by quantile level, and by prediction interval |
#' | `brier`, `calibration` | The Brier score over time; observed against expected risk by group |
#' | `smooth_calibration`, `roc` | The calibration curves with their bands, and the ROC curves |
#' | `net_benefit` | The decision curves, beside treating all and treating none |
#' | `by`, `subgroups` | With `by`: each subgroup's whole result, and their scores in one table |
#' | `weights`, `apparent` | The censoring weights used; the models scored on their training rows |
#' | `failures`, `notes` | What failed and why, and what a reader should know |
#' | `horizon`, `time`, `n_dropped` | The times used, and the number of incomplete rows dropped |
#' | `folds`, `splits` | In a comparison: each split's scores, and its rows of `data` |
#' | `fit`, `best` | In a search: the best model, and its settings |
#'
#' @param x,object A result.
#' @param type What to draw. The `"report"` has four panels: discrimination, calibration, overall
#'   accuracy and usefulness. The others are the `"scores"` with their intervals; each model's
#'   `"differences"` from the best; the `"calibration"` of risk at `time`, with groups of patients;
#'   the calibration of the quantile `"levels"`; the `"brier"` score over time; the `"net_benefit"`;
#'   and the scores in the `"subgroups"`. The default is the report or, given `metrics`, the scores.
#' @param metrics For scores, differences and subgroups, the columns of the summary to draw.
#' @param n For a search, the most candidates to draw, best first.
#' @param ... For `plot()`, the arguments of `autoplot()`.
#' @return `summary()` and `as.data.frame()` return the table above. `autoplot()` returns a ggplot,
#'   which `plot()` draws.
#' @examplesIf pysurvq_available()
#' library(survival)
#' result <- compare_models(Surv(time, status) ~ age + sex, lung, models = c("coxph", "survreg"))
#' summary(result)[c("model", "pinball", "concordance")]
#' plot(result, type = "differences")
#' @name evaluation-results
NULL

new_scores <- function(scored, n_dropped, subclass = NULL) {
  notes <- as.list(dropped_note(n_dropped))
  parts <- call_python("rbridge.evaluation.describe_scores", scored, notes)
  parts$by <- lapply(parts$by, new_result, "pysurvq_validation")
  parts$apparent <- as.character(parts$apparent)
  new_result(c(parts, n_dropped = n_dropped), c(subclass, "pysurvq_validation"))
}

new_result <- function(parts, class) {
  parts$notes <- in_r_terms(as.character(parts$notes))
  parts$failures$message <- in_r_terms(as.character(parts$failures$message))
  sections <- strsplit(parts$report, "\n\n", fixed = TRUE)[[1]]
  prose <- grepl("^(Failures|Notes)\n", sections)
  # In a table the columns must stay aligned, and the names of models as they were typed.
  sections <- ifelse(prose, in_r_terms(sections), gsub(" NaN\\b", "  NA", sections))
  parts$report <- paste(sections, collapse = "\n\n")
  structure(parts, class = c(class, "pysurvq_evaluation"))
}

#' @rdname evaluation-results
#' @export
print.pysurvq_evaluation <- function(x, ...) {
  writeLines(x$report)
  invisible(x)
}

#' @rdname evaluation-results
#' @export
summary.pysurvq_evaluation <- function(object, ...) {
  check_dots(...)
  object$summary
}

#' @rdname evaluation-results
#' @export
as.data.frame.pysurvq_evaluation <- function(x, ...) {
  x$summary
}

#' @rdname evaluation-results
#' @export
plot.pysurvq_evaluation <- function(x, ...) {
  draw(autoplot(x, ...))
}

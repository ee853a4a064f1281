#' Tidy tables of a fit
#'
#' Methods for the generics of broom. Each gives a plain data frame.
#'
#' @param x A fit from [cnq()] or [nsotree()].
#' @param newdata,data Rows to use in place of the training rows. For `augment()`, `data` must hold
#'   the outcome and `newdata` need not.
#' @param taus,times The quantile levels and times that `augment()` adds columns for.
#' @param conf.int,conf.level Whether `tidy()` of a CNQ fit gives intervals, and their level.
#' @param ... For `tidy()`, passed to [quantile_importance()] or [rules()].
#' @return
#' * `tidy()` of a CNQ fit, which has no coefficients: a row per variable (`term`) and level
#'   (`tau`), with its permutation importance as `estimate`, `conf.low` and `conf.high`. Training
#'   rows overstate it.
#' * `tidy()` of a tree: its [rules()], a row per node.
#' * `glance()`: one row with `n`, `nevent`, `max_time`, `concordance`, `std.error.concordance` and
#'   `nobs`. The concordance is `NA` for a saved fit without `newdata`.
#' * `augment()`: the rows with `.fitted` (the risk score), a `.quantile_` column per level, a
#'   `.survival_` column per time and, unless `newdata` is given, the martingale residual `.resid`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' tidy(fit, taus = 0.5)
#' glance(fit)
#' augment(fit, newdata = lung[1:3, c("age", "sex", "ph.ecog")], taus = 0.5, times = 365)
#' @name tidiers
NULL

#' @rdname tidiers
#' @export
tidy.cnq <- function(x, newdata = NULL, conf.int = TRUE, conf.level = 0.95, ...) {
  arguments <- list(random_state = x$settings$random_state, confidence = conf.level)
  if (is.null(newdata)) {
    design <- training_design(x)
    newdata <- take_rows(design$data, design$rows)
    arguments[c("weights", "cluster")] <- design[c("weights", "cluster")]
  }
  table <- do.call(quantile_importance, c(
    list(list(cnq = x), newdata), utils::modifyList(arguments, list(...))
  ))
  result <- data.frame(
    term = as.character(table$variable), tau = table$tau, estimate = table$importance
  )
  if (conf.int) cbind(result, conf.low = table$lower, conf.high = table$upper) else result
}

#' @rdname tidiers
#' @export
tidy.nsotree <- function(x, newdata = NULL, ...) {
  as.data.frame(rules(x, newdata = newdata, ...))
}

#' @rdname tidiers
#' @export
glance.pysurvq_fit <- function(x, newdata = NULL, ...) {
  check_dots(...)
  ranking <- if (has_data(x, newdata)) survival::concordance(x, newdata = newdata)
  data.frame(
    n = x$n, nevent = x$nevent, max_time = x$max_time,
    concordance = ranking$concordance %||% NA_real_,
    std.error.concordance = sqrt(ranking$var %||% NA_real_), nobs = x$n
  )
}

#' @rdname tidiers
#' @export
augment.pysurvq_fit <- function(x, data = NULL, newdata = NULL, taus = NULL, times = NULL, ...) {
  check_dots(...)
  given <- newdata %||% data
  design <- new_design(x, given)
  result <- take_rows(design$data, result_rows(design))
  result$.fitted <- unname(stats::predict(x, given, type = "score"))
  result <- add_columns(result, ".quantile_", stats::predict(x, given, taus = taus))
  if (!is.null(times)) {
    result <- add_columns(result, ".survival_", stats::predict(x, given, times = times))
  }
  if (is.null(newdata)) result$.resid <- unname(stats::residuals(x, newdata = data))
  result
}

add_columns <- function(table, prefix, values) {
  for (name in colnames(values)) table[[paste0(prefix, name)]] <- unname(values[, name])
  table
}

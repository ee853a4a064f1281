#' Tidy tables of a fit
#'
#' Methods for the generics of broom. Each gives a plain data frame.
#'
#' @param x A fit from [cnq()] or [nsotree()].
#' @param newdata,data Rows to use in place of the training rows. For `augment()`, `data` must hold
#'   the outcome and `newdata` need not.
#' @param taus,times The quantile levels and times that `augment()` adds columns for.
#' @param conf.int,conf.level Whether `tidy()` of a CNQ fit gives intervals, and their level.
#' @param type What `tidy()` of a CNQ fit gives: `"importance"` or `"effects"`. The default is the
#'   importance if there are rows to compute it on, and the effects for a saved fit.
#' @param cause With competing risks, the cause that `glance()` and `augment()` describe. The
#'   default is an event of any kind. `tidy()` takes it too, and by default covers every cause.
#' @param ... For `tidy()`, passed to [quantile_importance()], [summary()][summary.pysurvq_fit] or
#'   [rules()].
#' @return
#' * `tidy()` of a CNQ fit, with `type = "importance"`: a row per variable (`term`) and level
#'   (`tau`), with its permutation importance as `estimate`, `conf.low` and `conf.high`. Training
#'   rows overstate it.
#' * The same with `type = "effects"`: the effects of [summary()][summary.pysurvq_fit], a row per
#'   `term` and `value`, with the ratio of cumulative hazards against `reference` as `estimate`.
#' * `tidy()` of a tree: its [rules()], a row per node.
#' * `glance()`: one row with `n`, `nevent`, `max_time`, `concordance`, `std.error.concordance` and
#'   `nobs`. The concordance is `NA` for a saved fit without `newdata`.
#' * `augment()`: the rows with `.fitted` (the risk score), a `.quantile_` column per level, a
#'   `.survival_` column per time (`.incidence_` for a cause) and, unless `newdata` is given, the
#'   martingale residual `.resid`. With competing risks that needs a `cause`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' tidy(fit, taus = 0.5)
#' tidy(fit, type = "effects")
#' glance(fit)
#' augment(fit, newdata = lung[1:3, c("age", "sex", "ph.ecog")], taus = 0.5, times = 365)
#' @name tidiers
NULL

#' @rdname tidiers
#' @export
tidy.cnq <- function(x, newdata = NULL, conf.int = TRUE, conf.level = 0.95, type = NULL, ...) {
  implied <- if (has_data(x, newdata)) "importance" else "effects"
  type <- check_choice(type %||% implied, "type", c("importance", "effects"))
  if (type == "effects" && !is.null(newdata)) refuse("`newdata` is not used for the effects.")
  table <- switch(type,
    importance = tidy_importance(x, newdata, conf.level, ...),
    effects = tidy_effects(x, conf.level, ...)
  )
  if (conf.int) table else table[setdiff(names(table), c("conf.low", "conf.high"))]
}

tidy_effects <- function(fit, confidence, time = NULL, cause = NULL, ...) {
  check_dots(...)
  result <- fitted_effects(fit, time, confidence, cause)
  table <- result$effects %||% refuse(result$reason)
  renamed <- c(variable = "term", ratio = "estimate", lower = "conf.low", upper = "conf.high")
  names(table)[match(names(renamed), names(table))] <- renamed
  table
}

tidy_importance <- function(fit, newdata, confidence, cause = NULL, ...) {
  if (is.null(cause) && length(fit[["causes"]])) {
    tables <- lapply(as.character(fit$causes), function(label) {
      cbind(cause = label, tidy_importance(fit, newdata, confidence, label, ...))
    })
    return(do.call(rbind, tables))
  }
  arguments <- list(random_state = fit$settings$random_state, confidence = confidence)
  if (is.null(newdata)) {
    design <- training_design(fit)
    newdata <- training_rows(design)
    arguments[c("weights", "cluster")] <- design[c("weights", "cluster")]
    arguments$weight_type <- fit$settings$weight_type
  }
  table <- do.call(quantile_importance, c(
    list(list(cnq = fit), newdata), utils::modifyList(arguments, list(cause = cause, ...))
  ))
  data.frame(
    term = as.character(table$variable), tau = table$tau, estimate = table$importance,
    conf.low = table$lower, conf.high = table$upper
  )
}

#' @rdname tidiers
#' @export
tidy.nsotree <- function(x, newdata = NULL, ...) {
  as.data.frame(rules(x, newdata = newdata, ...))
}

#' @rdname tidiers
#' @export
glance.pysurvq_fit <- function(x, newdata = NULL, cause = NULL, ...) {
  check_dots(...)
  ranking <- if (has_data(x, newdata)) survival::concordance(x, newdata = newdata, cause = cause)
  data.frame(
    n = x$n, nevent = x$nevent, max_time = x$max_time,
    concordance = ranking$concordance %||% NA_real_,
    std.error.concordance = sqrt(ranking$var %||% NA_real_), nobs = x$n
  )
}

#' @rdname tidiers
#' @export
augment.pysurvq_fit <- function(x, data = NULL, newdata = NULL, taus = NULL, times = NULL,
                                cause = NULL, ...) {
  check_dots(...)
  rows <- newdata %||% data
  design <- new_design(x, rows)
  result <- take_rows(design$data, result_rows(design))
  result$.fitted <- unname(stats::predict(x, rows, type = "score", cause = cause))
  result <- add_columns(result, ".quantile_", stats::predict(x, rows, taus = taus, cause = cause))
  if (!is.null(times)) {
    type <- if (is.null(cause)) "survival" else "incidence"
    curves <- stats::predict(x, rows, type, times = times, cause = cause)
    result <- add_columns(result, paste0(".", type, "_"), curves)
  }
  if (is.null(newdata) && (!is.null(cause) || length(x[["causes"]]) == 0)) {
    result$.resid <- unname(stats::residuals(x, newdata = data, cause = cause))
  }
  result
}

add_columns <- function(table, prefix, values) {
  for (name in colnames(values)) table[[paste0(prefix, name)]] <- unname(values[, name])
  table
}

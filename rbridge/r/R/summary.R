#' Summarise a fit
#'
#' Reports each variable's effect in a CNQ fit, how well a fit ranks subjects, and how widely their
#' predicted quantiles spread. On the training rows the concordance is optimistic:
#' [compare_models()] and [validate_models()] give honest figures.
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param newdata Rows with covariates and outcomes. The default is the training rows. A fit that
#'   was saved has none, so its concordance and quantiles are then left out.
#' @param taus The levels to show.
#' @param time When the effects are read. The default is the middle one of the event times.
#' @param confidence The level of the effects' intervals.
#' @param cause With competing risks, the cause to summarise. By default the effects are shown for
#'   every cause, and the concordance and quantiles are of the first event of any kind.
#' @param ... Not used.
#' @return A list that prints well.
#' * `effects`, for a CNQ fit, has a row per contrast: the `variable`, the `value` that is set
#'   against a `reference`, and the `ratio` of their cumulative hazards at `time`, with its `lower`
#'   and `upper` limits. Every other variable is at its median or its commonest level. If hazards
#'   are proportional, this is the hazard ratio.
#' * `regression_terms` lists the regression's terms that matter, and `network_share` is the share
#'   of the prediction that comes from the networks.
#' * `concordance` has Harrell's C and its standard error.
#' * `quantiles` has a row per level: the 10th, 50th and 90th percentiles over subjects of the
#'   predicted quantile, and the share of subjects for whom it is not reached.
#' @examplesIf pysurvq_available()
#' library(survival)
#' summary(cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung))
#' @export
summary.pysurvq_fit <- function(object, newdata = NULL, taus = NULL, time = NULL,
                                confidence = 0.95, cause = NULL, ...) {
  check_dots(...)
  result <- list(
    description = describe_fit(object), call = object$call, n = object$n, nevent = object$nevent,
    terms = names(object$blueprint$terms), on_training = is.null(newdata),
    cause = fit_cause(object, cause)
  )
  if (inherits(object, "cnq")) result <- c(result, fitted_effects(object, time, confidence, cause))
  if (has_data(object, newdata)) {
    ranking <- survival::concordance(object, newdata = newdata, cause = cause)
    result$concordance <- c(C = ranking$concordance, `se(C)` = sqrt(ranking$var))
    quantiles <- stats::predict(object, newdata, "quantile", taus = taus, cause = cause)
    result$quantiles <- spread_of_quantiles(quantiles)
  }
  structure(result, class = "summary.pysurvq_fit")
}

# Python's summary of a CNQ, with the causes' tables joined, or the `reason` why there is none.
fitted_effects <- function(fit, time, confidence, cause) {
  causes <- fit_cause(fit, cause) %||% fit[["causes"]]
  contrasts <- typical_contrasts(fit)
  pairs <- if (!is.null(contrasts)) py_x(contrasts$design)
  parts <- lapply(if (length(causes)) causes else list(NULL), function(label) {
    call_python(
      "rbridge.fits.summary", fit, lapply(contrasts$labels, as.list), pairs,
      time = as_time(time, fit), confidence = confidence, cause = label
    )
  })
  if (!is.null(parts[[1]]$reason)) {
    return(list(reason = in_r_terms(parts[[1]]$reason)))
  }
  joined <- function(field) {
    tables <- lapply(parts, `[[`, field)
    table <- do.call(rbind, tables)
    if (length(causes)) cbind(cause = rep(causes, vapply(tables, nrow, 0L)), table) else table
  }
  effects <- joined("effects")
  flags <- effects$variable %in% names(Filter(is.logical, fit$blueprint$inputs$prototypes))
  effects[flags, c("value", "reference")] <- list("TRUE", "FALSE")
  list(
    effects = effects, regression_terms = joined("terms"), time = parts[[1]]$time,
    network_share = stats::setNames(vapply(parts, `[[`, 0, "network_share"), causes),
    confidence = confidence
  )
}

print_effects <- function(x) {
  if (!is.null(x$reason)) writeLines(c(strwrap(x$reason), ""))
  if (NROW(x$effects) == 0) {
    return(invisible())
  }
  writeLines(strwrap(sprintf(
    paste(
      "Effects: ratios of cumulative %shazards at time %.4g, with %g%% intervals, for a patient",
      "who is typical in every other variable. Give `time` to read them at another."
    ),
    if (is.null(x$effects[["cause"]])) "" else "cause-specific ", x$time, 100 * x$confidence
  )))
  print(x$effects, digits = 3, row.names = FALSE, max = 60 * ncol(x$effects))
  writeLines("")
}

spread_of_quantiles <- function(quantiles) {
  spread <- apply(quantiles, 2, stats::quantile, c(0.1, 0.5, 0.9), type = 1, na.rm = TRUE)
  data.frame(
    tau = as.double(colnames(quantiles)), low = spread[1, ], typical = spread[2, ],
    high = spread[3, ], not_reached = colMeans(quantiles == Inf, na.rm = TRUE), row.names = NULL
  )
}

#' @export
print.summary.pysurvq_fit <- function(x, ...) {
  terms <- if (length(x$terms)) toString(x$terms, width = 400) else "none"
  writeLines(c(x$description, "", strwrap(paste("Terms:", terms), exdent = 2), ""))
  print_effects(x)
  if (is.null(x$quantiles)) {
    writeLines("A saved fit holds no training rows. Give `newdata` to summarise its predictions.")
    return(invisible(x))
  }
  writeLines(c(
    if (!is.null(x[["cause"]])) paste("For the cause", x$cause),
    sprintf(
      "Concordance = %.3f (se = %.3f) on the %s", x$concordance[1], x$concordance[2],
      if (x$on_training) "training rows, which is optimistic" else "new rows"
    ),
    "", "Predicted survival-time quantiles, by percentile of subjects (Inf = not reached):"
  ))
  table <- x$quantiles
  table$not_reached <- sprintf("%.0f%%", 100 * table$not_reached)
  names(table) <- c("tau", "10th", "50th", "90th", "not reached")
  print(table, digits = 4, row.names = FALSE)
  invisible(x)
}

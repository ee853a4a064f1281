#' Concordance of a fit
#'
#' Harrell's C of the risk score, by [survival::concordancefit()], with the weights, strata and
#' clusters of the fit. On the training rows it is optimistic.
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param ... More fits to the same rows, which may be from `coxph()` or `survreg()`, and named
#'   arguments of [survival::concordancefit()] such as `timewt` and `ymax`.
#' @param newdata Rows with covariates and outcomes. The default is the training rows.
#' @param cause With competing risks, the cause to rank by. A subject with a competing event then
#'   counts as outliving every case, as in Wolbers' concordance. The default is any event.
#' @return An object of class `"concordance"`. For several fits its `var` is their covariance.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung[1:150, ])
#' concordance(fit, newdata = lung[151:228, ])
#' @importFrom survival concordance
#' @export
concordance.pysurvq_fit <- function(object, ..., newdata = NULL, cause = NULL) {
  others <- list(...)
  is_fit <- vapply(others, inherits, NA, c("pysurvq_fit", "coxph", "survreg"))
  options <- others[!is_fit]
  if (length(options) && !rlang::is_named(options)) {
    refuse("concordance() takes fits from cnq(), nsotree(), coxph() and survreg().")
  }
  fits <- c(list(object), others[is_fit])
  if (length(fits) > 1) options$influence <- 1
  first <- new_design(object, newdata, outcome = TRUE)
  if (nrow(first$x) == 0) refuse("`newdata` has no complete rows.")
  results <- lapply(fits, function(fit) {
    if (inherits(fit, "pysurvq_fit")) {
      own_concordance(fit, newdata, first, options, fit_cause(fit, cause))
    } else if (is.null(first$cause)) {
      baseline_concordance(fit, newdata, first, options)
    } else {
      refuse("With competing risks, compare a fit with other models by validate_models().")
    }
  })
  typed <- as.list(substitute(list(object, ...)))[-1][c(TRUE, is_fit)]
  names(results) <- vapply(typed, function(expr) deparse(expr, nlines = 1), "")
  result <- if (length(fits) == 1) results[[1]] else join_concordances(results)
  result$call <- match.call()
  result$call[[1]] <- quote(concordance)
  structure(result, class = "concordance")
}

own_concordance <- function(fit, newdata, first, options, cause) {
  design <- new_design(fit, newdata, outcome = TRUE)
  shared <- c("time", "event", "entry", "weights", "cluster")
  check_same_rows(design[shared], first[shared])
  risk <- if (inherits(fit, "nsotree") && is.null(design$cause)) {
    call_method(fit, "predict_log_hazard", py_x(design))
  } else {
    call_method(fit, "predict", py_x(design), cause = cause)
  }
  data <- drop_null(list(
    y = ranked_outcome(design, cause),
    x = call_python("pysurvq.metrics.pairs.risk_ranks", py_vector(risk)),
    strata = design$strata, weights = design$weights, cluster = design$cluster, reverse = TRUE
  ))
  do.call(survival::concordancefit, c(data, options))
}

ranked_outcome <- function(design, cause) {
  competing <- if (!is.null(cause)) design$event == 1 & design$cause != cause
  as_surv(list(
    time = replace(design$time, competing, 2 * max(design$time)),
    event = replace(design$event, competing, 0), entry = design$entry
  ))
}

baseline_concordance <- function(fit, newdata, first, options) {
  if (is.null(newdata)) {
    outcome <- baselines()$training_outcome(fit)
    check_same_rows(c(outcome, list(unname(fit$weights))), first[c("time", "event", "weights")])
  } else {
    check_same_rows(list(complete_for(fit$terms, newdata), fit$weights), list(first$complete, NULL))
  }
  data <- drop_null(list(quote(fit), newdata = newdata, cluster = first$cluster))
  do.call(survival::concordance, c(data, options))
}

check_same_rows <- function(these, those) {
  if (!isTRUE(all.equal(these, those, check.attributes = FALSE))) {
    refuse("The fits must use the same rows, outcome and weights.")
  }
}

join_concordances <- function(results) {
  total <- function(result) if (is.matrix(result$count)) colSums(result$count) else result$count
  list(
    concordance = vapply(results, `[[`, 0, "concordance"),
    count = do.call(rbind, lapply(results, total)),
    n = results[[1]]$n,
    var = crossprod(do.call(cbind, lapply(results, `[[`, "dfbeta"))),
    cvar = vapply(results, `[[`, 0, "cvar")
  )
}

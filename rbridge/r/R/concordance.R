#' Concordance of a fit
#'
#' Harrell's C of the risk score, by [survival::concordancefit()], with the weights, strata and
#' clusters of the fit. On the training rows it is optimistic.
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param ... More fits to the same rows, and named arguments of [survival::concordancefit()] such
#'   as `timewt` and `ymax`.
#' @param newdata Rows with covariates and outcomes. The default is the training rows.
#' @return An object of class `"concordance"`. For several fits its `var` is their covariance.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung[1:150, ])
#' concordance(fit, newdata = lung[151:228, ])
#' @importFrom survival concordance
#' @export
concordance.pysurvq_fit <- function(object, ..., newdata = NULL) {
  others <- list(...)
  is_fit <- vapply(others, inherits, NA, "pysurvq_fit")
  options <- others[!is_fit]
  if (length(options) && !rlang::is_named(options)) {
    refuse("concordance() takes fits from cnq() and nsotree(). For others, use validate_models().")
  }
  fits <- c(list(object), others[is_fit])
  designs <- lapply(fits, new_design, newdata, outcome = TRUE)
  if (length(fits) > 1) {
    outcomes <- lapply(designs, `[`, c("time", "event", "weights", "cluster"))
    if (length(unique(outcomes)) > 1) refuse("The fits must use the same rows and outcome.")
    options$influence <- 1
  }
  results <- Map(concordance_of, fits, designs, list(options))
  typed <- as.list(substitute(list(object, ...)))[-1][c(TRUE, is_fit)]
  names(results) <- vapply(typed, function(expr) deparse(expr, nlines = 1), "")
  result <- if (length(fits) == 1) results[[1]] else join_concordances(results)
  result$call <- match.call()
  structure(result, class = "concordance")
}

concordance_of <- function(fit, design, options) {
  if (nrow(design$x) == 0) refuse("`newdata` has no complete rows.")
  method <- if (inherits(fit, "nsotree")) "predict_log_hazard" else "predict"
  data <- drop_null(list(
    y = survival::Surv(design$time, design$event), x = call_method(fit, method, py_x(design)),
    strata = design$strata, weights = design$weights, cluster = design$cluster, reverse = TRUE
  ))
  do.call(survival::concordancefit, c(data, options))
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

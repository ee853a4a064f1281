#' Summarise a fit
#'
#' How well a fit ranks subjects, and how widely their predicted quantiles spread. On the training
#' rows the concordance is optimistic: [compare_models()] and [validate_models()] give honest
#' figures.
#'
#' @param object A fit from [cnq()] or [nsotree()].
#' @param newdata Rows with covariates and outcomes. The default is the training rows. A fit that
#'   was saved has none, and is then only described.
#' @param taus The levels to show.
#' @param ... Not used.
#' @return A list that prints well. `concordance` has Harrell's C and its standard error.
#'   `quantiles` has a row per level: the 10th, 50th and 90th percentiles over subjects of the
#'   predicted quantile, and the share of subjects for whom it is not reached.
#' @examplesIf pysurvq_available()
#' library(survival)
#' summary(cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung))
#' @export
summary.pysurvq_fit <- function(object, newdata = NULL, taus = NULL, ...) {
  check_dots(...)
  result <- list(
    description = describe_fit(object), call = object$call, n = object$n, nevent = object$nevent,
    terms = names(object$blueprint$terms), on_training = is.null(newdata)
  )
  if (has_data(object, newdata)) {
    ranking <- survival::concordance(object, newdata = newdata)
    result$concordance <- c(C = ranking$concordance, `se(C)` = sqrt(ranking$var))
    result$quantiles <- spread_of_quantiles(stats::predict(object, newdata, taus = taus))
  }
  structure(result, class = "summary.pysurvq_fit")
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
  writeLines(c(x$description, strwrap(paste("Terms:", terms), exdent = 2), ""))
  if (is.null(x$quantiles)) {
    writeLines("A saved fit holds no training rows. Give `newdata` to summarise its predictions.")
    return(invisible(x))
  }
  writeLines(c(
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

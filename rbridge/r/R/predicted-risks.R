#' Someone else's predictions as a model
#'
#' Turns risks from any source, such as a published equation, into a model that
#' [validate_models()] scores beside fitted ones. The measures at one of `times` are computed as for
#' any model. Those that need a whole curve are missing, with the reason.
#'
#' @param risks The probability of the event by each time: a vector, or a matrix with a column for
#'   each of `times`. It has a row for each row of the `newdata` that it will be scored on, in the
#'   same order. A row with a missing risk is dropped for every model. With competing risks, give
#'   the cumulative incidence of the cause that is scored.
#' @param times The times, in the unit of the outcome.
#' @return A `pysurvq_risks`, to put in the `models` of [validate_models()].
#' @examplesIf pysurvq_available()
#' library(survival)
#' score <- 0.017 * (lung$age - 62) - 0.5 * (lung$sex - 1)
#' published <- predicted_risks(1 - 0.34^exp(score), times = 365)
#' validate_models(list(published = published), lung, outcome = Surv(time, status))
#' @export
predicted_risks <- function(risks, times) {
  if (is.data.frame(risks)) risks <- as.matrix(risks)
  if (!is.numeric(risks) || length(dim(risks)) > 2) {
    refuse("`risks` must be a vector or a matrix of probabilities.")
  }
  if (!is.numeric(times) || inherits(times, "difftime")) {
    refuse("`times` must be numbers, in the unit of the outcome.")
  }
  risks <- matrix(as.double(risks), NROW(risks))
  table <- structure(list(risks = risks, times = as.double(times)), class = "pysurvq_risks")
  risks_distribution(table, stats::complete.cases(risks))
  table
}

#' @export
print.pysurvq_risks <- function(x, ...) {
  cat("Predicted risks for", nrow(x$risks), "rows at time", toString(x$times, width = 60), "\n")
  invisible(x)
}

risks_distribution <- function(table, rows) {
  risks <- table$risks[rows, , drop = FALSE]
  # A matrix of one number would reach Python as a scalar.
  if (length(risks) == 1) risks <- list(risks)
  python_object("pysurvq.predicted_risks", risks, py_vector(table$times))
}

# Analyses drop rows, so a column of their positions goes with `newdata` to find their risks.
with_positions <- function(newdata, models) {
  for (table in Filter(function(fit) inherits(fit, "pysurvq_risks"), models)) {
    if (nrow(table$risks) != nrow(newdata)) {
      refuse(
        "predicted_risks() has ", nrow(table$risks), " rows, but `newdata` has ", nrow(newdata), "."
      )
    }
    newdata[["(position)"]] <- seq_len(nrow(newdata))
  }
  newdata
}

# The table as a peer: see peer_of().
table_peer <- function(table) {
  list(
    complete = function(newdata) stats::complete.cases(table$risks)[newdata[["(position)"]]],
    predict = function(newdata, times) risks_distribution(table, newdata[["(position)"]])
  )
}

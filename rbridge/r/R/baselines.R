# The R package's use of inst/baselines.R, the one source that it shares with rpy2.

baselines <- function() {
  if (is.null(session$baselines)) {
    functions <- new.env(parent = baseenv())
    sys.source(system.file("baselines.R", package = "pysurvq", mustWork = TRUE), functions)
    session$baselines <- functions
  }
  session$baselines
}

# Which rows have every value that the right side of `formula` needs.
complete_for <- function(formula, data) {
  terms <- stats::delete.response(stats::terms(formula))
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass)
  complete_rows(frame, nrow(data))
}

dropped_note <- function(n_dropped) {
  if (n_dropped > 0) {
    paste(n_dropped, "row(s) with a missing covariate were dropped for every model.")
  }
}

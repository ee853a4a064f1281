#' Fit non-crossing survival-time quantiles
#'
#' @export
cnq <- function(formula, data, weights, subset, na.action, cluster, ...) {
  fit_call("CNQ", match.call(), parent.frame(), list(...))
}

#' Fit an oblique survival tree
#'
#' @export
nsotree <- function(formula, data, weights, subset, na.action, cluster, ...) {
  fit_call("NSOTree", match.call(), parent.frame(), list(...))
}

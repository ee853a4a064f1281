#' @keywords internal
#' @importFrom rlang .data %||%
"_PACKAGE"

#' The plot generic of ggplot2
#'
#' `autoplot()` is [ggplot2::autoplot()]. It gives the plot of a fit or of a result as a ggplot.
#'
#' @usage autoplot(object, ...)
#' @param object A fit, or the result of an analysis.
#' @param ... Passed to its method.
#' @return A ggplot.
#' @examplesIf pysurvq_available()
#' autoplot(cnq(survival::Surv(time, status) ~ age, data = survival::lung))
#' @rawNamespace export(autoplot)
#' @name autoplot
NULL

.onLoad <- function(libname, pkgname) {
  # Loading ggplot2 takes half a second, so it waits for the first plot.
  delayedAssign("autoplot", ggplot2::autoplot, assign.env = topenv())
  if (isNamespaceLoaded("parsnip")) register_engines()
  setHook(packageEvent("parsnip", "onLoad"), function(...) register_engines())
}

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' Plot a fit's predicted survival curves
#'
#' @param object,x A fit from [cnq()]. A tree has its own plot; for its curves, use
#'   `plot(survfit(tree, newdata))`.
#' @param newdata A data frame with a row per curve. The default is three training subjects, at the
#'   10th, 50th and 90th percentiles of risk.
#' @param ... For `plot()`, passed to `autoplot()`.
#' @return A ggplot. `plot()` draws it and returns it invisibly.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' plot(fit)
#' autoplot(fit, lung[1:4, ])
#' @export
autoplot.cnq <- function(object, newdata = NULL, ...) {
  check_dots(...)
  design <- new_design(object, newdata)
  if (nrow(design$x) == 0) refuse("`newdata` has no complete rows.")
  labels <- design$row_names
  if (is.null(newdata)) {
    ranked <- order(call_method(object, "predict", py_x(design)))
    design <- design_rows(design, ranked[ceiling(c(0.1, 0.5, 0.9) * length(ranked))])
    labels <- c("10th", "50th", "90th")
  } else if (!all(design$complete)) {
    caution(sum(!design$complete), " row(s) with a missing covariate are not drawn.")
  }
  table <- call_python(
    "pysurvq.explanation.patients.survival_table", object, py_x(design),
    labels = as.list(labels)
  )
  table$patient <- in_order(table$patient)
  ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$survival, colour = .data$patient)) +
    ggplot2::geom_line(linewidth = 0.7, show.legend = length(labels) <= 20) +
    ggplot2::coord_cartesian(ylim = c(0, 1)) +
    scale_colour_pysurvq() +
    ggplot2::labs(
      x = "Time", y = "Predicted survival",
      colour = if (is.null(newdata)) "Percentile\nof risk" else "Row"
    ) +
    theme_pysurvq()
}

#' @rdname autoplot.cnq
#' @export
plot.cnq <- function(x, ...) {
  draw(autoplot(x, ...))
}

#' Plot a fit's predicted curves
#'
#' Draws survival curves or, with competing risks, the cumulative incidence of each cause. Up to
#' eight curves get pointwise confidence bands.
#'
#' @param object,x A fit from [cnq()] or [recalibrate()]. A tree has its own plot; for its curves,
#'   use `plot(survfit(tree, newdata))`.
#' @param newdata A data frame with a row per curve. The default is three training subjects, at the
#'   10th, 50th and 90th percentiles of risk.
#' @param cause With competing risks, the one cause to draw.
#' @param given One time at which the subjects are known to be free of every event.
#' @param confidence The level of the bands, or `NULL` for none.
#' @param ... For `plot()`, passed to `autoplot()`.
#' @return A ggplot. `plot()` draws it and returns it invisibly.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' plot(fit)
#' autoplot(fit, lung[1:4, ], given = 180, confidence = NULL)
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_fit <- function(object, newdata = NULL, cause = NULL, given = NULL,
                                 confidence = 0.95, ...) {
  check_dots(...)
  if (length(given) > 1) refuse("`given` must be one time for all the curves.")
  cause <- fit_cause(object, cause)
  drawn <- curves_to_draw(object, newdata, cause, as_time(given, object))
  is_asked <- !missing(confidence)
  if (!is_asked && length(drawn$labels) > length(plot_colours)) confidence <- NULL
  table <- curve_table(drawn, cause %||% object[["causes"]], confidence, is_asked)
  by_cause <- !is.null(table$cause)
  ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$estimate, colour = .data$patient)) +
    ggplot2::geom_line(linewidth = 0.7, show.legend = length(drawn$labels) <= 20) +
    (if (!is.null(table$lower)) {
      ggplot2::geom_ribbon(
        ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data$patient),
        colour = NA, alpha = 0.15, show.legend = FALSE
      )
    }) +
    (if (by_cause) ggplot2::facet_wrap("cause") else ggplot2::coord_cartesian(ylim = c(0, 1))) +
    scale_colour_pysurvq() +
    scale_fill_pysurvq(guide = "none") +
    ggplot2::labs(
      x = "Time", y = if (by_cause) "Predicted cumulative incidence" else "Predicted survival",
      colour = if (is.null(newdata)) "Percentile\nof risk" else "Row",
      caption = paste(c(
        if (drawn$times[1] > 0) sprintf("Given no event by time %.4g.", drawn$times[1]),
        if (!is.null(table$lower)) sprintf("Pointwise %g%% confidence bands.", 100 * confidence)
      ), collapse = " ")
    ) +
    theme_pysurvq()
}

#' @rdname autoplot.pysurvq_fit
#' @export
plot.pysurvq_fit <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

curves_to_draw <- function(fit, newdata, cause, given) {
  rows <- rows_to_predict(fit, newdata)
  design <- rows$design
  labels <- design$row_names
  if (length(labels) == 0) refuse("`newdata` has no complete rows.")
  if (is.null(newdata)) {
    ranked <- order(call_method(fit, "predict", rows$x, cause = cause))
    rows$x <- py_x(design_rows(design, ranked[ceiling(c(0.1, 0.5, 0.9) * length(ranked))]))
    labels <- c("10th", "50th", "90th")
  } else if (length(labels) > 500) {
    refuse("`newdata` has ", length(labels), " rows, but a plot holds 500. Choose fewer.")
  } else if (!all(design$complete)) {
    caution(sum(!design$complete), " row(s) with a missing covariate are not drawn.")
  }
  distribution <- call_method(rows$model, "predict_distribution", rows$x, given = given)
  end <- python_attribute(distribution, "max_time")
  times <- seq(given %||% start_of(fit), end, length.out = 201)
  list(distribution = distribution, labels = labels, times = times)
}

curve_table <- function(drawn, causes, confidence, required) {
  curves <- call_python(
    "rbridge.curves.state_curves", drawn$distribution, as.list(causes), py_vector(drawn$times),
    confidence,
    required = required
  )
  states <- if (length(causes)) seq_along(causes) + 1 else 1
  keys <- list(time = drawn$times, patient = in_order(drawn$labels))
  if (length(causes)) keys$cause <- in_order(causes)
  cbind(expand.grid(keys), lapply(curves, function(values) as.vector(values[, , states])))
}

# Drawing the tables of a comparison, a validation or a search.

metric_labels <- c(
  pinball = "Pinball loss (lower is better)",
  concordance = "Concordance (higher is better)",
  uno = "Uno's C (higher is better)",
  antolini = "Antolini's C (higher is better)",
  ibs = "Integrated Brier (lower is better)",
  brier = "Brier score (lower is better)",
  observed_expected = "Observed / expected (1 is best)",
  crossing = "Share of rows that cross",
  coverage_50 = "Coverage of the 50% interval",
  coverage_80 = "Coverage of the 80% interval"
)

#' @rdname evaluation-results
#' @export
autoplot.pysurvq_validation <- function(object, type = "scores",
                                        metrics = c("pinball", "concordance", "ibs"), ...) {
  check_dots(...)
  type <- check_choice(type, "type", c("scores", "differences", "calibration", "levels", "brier"))
  ranked <- object$summary$model
  table <- object[[if (type == "differences") "gaps" else type]]
  if (nrow(table) == 0) refuse("There is nothing to draw for ", quoted(type), ": see the notes.")
  table$model <- factor(table$model, ranked)
  plot <- switch(type,
    scores = plot_estimates(table, metrics) + ggplot2::labs(x = NULL),
    differences = plot_estimates(table, metrics) +
      ggplot2::geom_vline(xintercept = 0, linetype = "dashed", colour = "grey40") +
      ggplot2::labs(x = paste("Difference from", ranked[1])),
    calibration = plot_calibration(table, paste("risk by time", format(object$time))),
    levels = plot_calibration(table, "share failing by each quantile"),
    brier = ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$brier, colour = .data$model)) +
      ggplot2::geom_line(na.rm = TRUE) +
      ggplot2::labs(x = "Time", y = "Brier score (lower is better)", colour = NULL)
  )
  plot +
    scale_colour_pysurvq(limits = ranked, breaks = intersect(ranked, table$model)) +
    ggplot2::labs(title = object$title) +
    theme_pysurvq() +
    ggplot2::theme(panel.spacing = ggplot2::unit(1.5, "lines"))
}

#' @rdname evaluation-results
#' @export
autoplot.pysurvq_search <- function(object, n = 10, ...) {
  check_dots(...)
  if (!rlang::is_scalar_integerish(n) || !isTRUE(n >= 1)) refuse("`n` must be 1 or more.")
  table <- utils::head(object$summary, n)
  caption <- sprintf("The best %d of %d candidates", nrow(table), nrow(object$summary))
  settings <- lapply(names(object$best), function(name) {
    values <- table[[name]]
    shown <- if (is.numeric(values)) signif(values, 3) else as.character(values)
    paste0(name, "=", ifelse(is.na(values), "default", shown))
  })
  labels <- sprintf("%d: %s", table$candidate, do.call(paste, c(settings, sep = ", ")))
  labels <- vapply(strwrap(labels, 60, simplify = FALSE), paste, "", collapse = "\n")
  table$label <- factor(labels, rev(labels))
  ggplot2::ggplot(table, ggplot2::aes(.data$pinball, .data$label)) +
    estimate_layers(colour = plot_colours[1]) +
    ggplot2::labs(title = object$title, x = metric_labels[["pinball"]], y = NULL) +
    ggplot2::labs(caption = if (n < nrow(object$summary)) caption) +
    theme_pysurvq()
}

plot_estimates <- function(table, metrics) {
  metrics <- vapply(metrics, check_choice, "", "metrics", unique(table$metric))
  table <- table[table$metric %in% metrics, ]
  table$metric <- factor(table$metric, unique(metrics))
  labeller <- ggplot2::as_labeller(metric_labels)
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$model, colour = .data$model)) +
    estimate_layers() +
    ggplot2::facet_wrap("metric", scales = "free_x", labeller = labeller) +
    ggplot2::scale_y_discrete(NULL, limits = rev) +
    ggplot2::guides(colour = "none")
}

# Two layers, so that an estimate without an interval is still drawn.
estimate_layers <- function(...) {
  interval <- ggplot2::aes(xmin = .data$lower, xmax = .data$upper)
  list(
    ggplot2::geom_linerange(interval, na.rm = TRUE, ...),
    ggplot2::geom_point(size = 2, na.rm = TRUE, ...)
  )
}

plot_calibration <- function(table, what) {
  ggplot2::ggplot(table, ggplot2::aes(.data$expected, .data$observed, colour = .data$model)) +
    ggplot2::geom_abline(linetype = "dashed", colour = "grey40") +
    ggplot2::geom_linerange(ggplot2::aes(ymin = .data$lower, ymax = .data$upper), na.rm = TRUE) +
    ggplot2::geom_point(na.rm = TRUE) +
    ggplot2::facet_wrap("model") +
    ggplot2::expand_limits(x = 0, y = 0) +
    ggplot2::guides(colour = "none") +
    ggplot2::labs(x = paste("Expected", what), y = paste("Observed", what))
}

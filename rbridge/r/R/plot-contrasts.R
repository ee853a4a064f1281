# Plots of means over patients, with their bands.

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_contrast <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)[object$n > 0, ]
  table$group <- in_order(table$group)
  by_level <- "tau" %in% names(table)
  along <- if (by_level) table$tau else table$time
  table$not_reached <- if (by_level) pmax(table$not_reached, table$not_reached_reference) else 0
  # Side by side, the intervals of several groups do not hide each other.
  gap <- 0.012 * if (length(unique(along)) > 1) diff(range(along)) else along[1]
  table$x <- along + gap * centred(table$group)
  measures <- c(quantile = "quantile", risk = "risk", rmst = "restricted mean time")
  measure <- paste("Difference in", measures[names(measures) %in% names(table)])
  drawn <- !is.na(table$difference)
  alone <- nlevels(table$group) == 1
  sides <- paste0(table$by[1], ": ", table$group[1], " against ", table$reference[1])
  room <- gap * c(-1, 1) * (1 + nlevels(table$group) / 2)
  ggplot2::ggplot(table, ggplot2::aes(.data$x, .data$difference, colour = .data$group)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey30") +
    bands(table, "group", bars = TRUE, fill = alone) +
    joined_points(table[drawn, ], "group") +
    ggplot2::scale_x_continuous(breaks = unique(along), limits = range(along) + room) +
    scale_colour_pysurvq(drop = FALSE, guide = if (alone) "none" else "legend") +
    scale_fill_pysurvq(drop = FALSE, guide = "none") +
    ggplot2::labs(
      x = if (by_level) "Quantile level" else "Time",
      y = if (alone) paste0(measure, "\n", sides) else measure,
      colour = paste0(table$by[1], ",\nagainst ", table$reference[1]),
      caption = remarks(table, drawn, "Not drawn: differences that the horizon would decide.")
    ) +
    theme_pysurvq()
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_effects <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  table$level <- factor(table$tau)
  is_numeric <- is.numeric(table$value)
  values <- in_order(table$value)
  table$x <- if (is_numeric) table$value else as.integer(values) + 0.03 * centred(table$level)
  drawn <- table$not_reached <= 0.5
  ggplot2::ggplot(table, ggplot2::aes(.data$x, .data$quantile, colour = .data$level)) +
    bands(table, "level", bars = !is_numeric, fill = is_numeric) +
    joined_points(table[drawn, ], "level", linetype = if (is_numeric) "solid" else "dotted") +
    ggplot2::geom_point(data = table[!drawn, ], shape = 17, alpha = 0.5, show.legend = FALSE) +
    (if (is_numeric) number_axis(table$x) else category_axis(levels(values))) +
    ggplot2::scale_colour_viridis_d(end = 0.9, drop = FALSE) +
    ggplot2::scale_fill_viridis_d(end = 0.9, drop = FALSE) +
    ggplot2::guides(colour = ggplot2::guide_legend(reverse = TRUE), fill = "none") +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      x = table$variable[1], y = "Mean predicted quantile", colour = "Level",
      caption = remarks(table, drawn, "Triangles: lower bounds, as most quantiles are not reached.")
    ) +
    theme_pysurvq()
}

centred <- function(factor) {
  as.integer(factor) - (nlevels(factor) + 1) / 2
}

category_axis <- function(labels) {
  ggplot2::scale_x_continuous(
    breaks = seq_along(labels), labels = labels, expand = ggplot2::expansion(add = 0.4)
  )
}

bands <- function(table, series, bars, fill = TRUE) {
  table <- table[!is.na(table$lower), ]
  limits <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper)
  list(
    if (fill) {
      ggplot2::geom_ribbon(
        ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data[[series]]),
        data = table, colour = NA, alpha = 0.15, show.legend = FALSE
      )
    },
    if (bars) ggplot2::geom_linerange(limits, data = table, show.legend = FALSE)
  )
}

# Capping shrinks a difference by about the share of quantiles that it touches.
notably_capped <- 0.1

joined_points <- function(table, series, ...) {
  hollow <- table[table$not_reached > notably_capped, ]
  list(
    if (anyDuplicated(table[[series]])) ggplot2::geom_line(data = table, show.legend = TRUE, ...),
    ggplot2::geom_point(data = table, size = 2, show.legend = TRUE),
    ggplot2::geom_point(data = hollow, size = 1, colour = "white")
  )
}

remarks <- function(table, drawn, not_drawn) {
  lines <- c(
    if (!all(drawn)) not_drawn,
    if (any(table$not_reached[drawn] > notably_capped)) {
      "Hollow: over a tenth of the quantiles are not reached and count as the horizon."
    },
    if (any(drawn) && all(is.na(table$lower))) {
      "No bands: the model cannot give the error of its fit."
    }
  )
  if (length(lines)) paste(lines, collapse = "\n")
}

#' Plot an analysis
#'
#' `autoplot()` returns a ggplot of an analysis's table, or of some of its rows. `plot()` draws it.
#'
#' @param object,x A result of [quantile_importance()], [group_contrast()], [patient_profiles()],
#'   [width_terciles()], [quantile_effects()], [residual_table()], [ipcw_scores()] or
#'   [project_events()].
#' @param top The number of variables to show.
#' @param ... For `plot()`, passed to `autoplot()`.
#' @return A ggplot, invisibly from `plot()`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' autoplot(patient_profiles(fit, lung[1:6, ])) + ggplot2::labs(x = "Days")
#' @export
plot.pysurvq_analysis <- function(x, ...) {
  draw(autoplot(x, ...))
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_importance <- function(object, top = 25, ...) {
  check_dots(...)
  if (!rlang::is_scalar_integerish(top) || !isTRUE(top >= 1)) {
    refuse("`top` must be a whole number of at least 1.")
  }
  variables <- unique(object$variable)
  shown <- utils::head(variables, top)
  table <- as.data.frame(object)[object$variable %in% shown, ]
  limits <- range(table$importance, 0, 1e-9)
  n_columns <- nrow(table) / length(shown)
  ggplot2::ggplot(table, ggplot2::aes(factor(.data$tau), factor(.data$variable, rev(shown)))) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$importance), colour = "white") +
    (if (n_columns <= max_labelled_columns) cell_labels(min(2.8, 29 / n_columns))) +
    ggplot2::scale_fill_gradient2(low = "#4393C3", high = "#E5735C", limits = limits) +
    (if (length(unique(table$model)) > 1) ggplot2::facet_grid(~ in_order(.data$model))) +
    ggplot2::labs(
      x = "Quantile level", y = NULL, fill = "Rise in\npinball loss",
      caption = if (length(variables) > top) paste("The first", top, "of", length(variables))
    ) +
    theme_pysurvq() +
    ggplot2::theme(panel.grid = ggplot2::element_blank())
}

max_labelled_columns <- 15

cell_labels <- function(size) {
  # Adding 0 turns -0 into 0.
  label <- ggplot2::aes(label = sprintf("%.3f", round(.data$importance, 3) + 0))
  ggplot2::geom_text(label, size = size)
}

max_profiles <- 50
outcome_marks <- c(censored = 1, event = 4, `other cause` = 0)

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_profiles <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  patients <- unique(table$patient)
  if (length(patients) > max_profiles) {
    refuse(
      "There are ", length(patients), " patients, but the plot holds ", max_profiles,
      ". Choose fewer."
    )
  }
  table$shown <- pmin(table$quantile, table$follow_up)
  table$level <- factor(table$tau)
  past <- table[is.infinite(table$quantile), ]
  seen <- table[!duplicated(table$patient) & !is.na(table[["event"]] %||% NA), ]
  status <- seen[["event"]] + 2 * (seen[["competing"]] %||% 0)
  marks <- data.frame(
    patient = c(past$patient, seen$patient),
    shown = c(past$follow_up, seen[["time"]]),
    mark = c(rep("not reached", nrow(past)), names(outcome_marks)[1 + status])
  )
  ggplot2::ggplot(table, ggplot2::aes(.data$shown, .data$patient)) +
    ggplot2::geom_path(
      ggplot2::aes(group = .data$patient),
      data = if (anyDuplicated(table$patient)) table else table[0, ],
      colour = "grey75", linewidth = 1.2, na.rm = TRUE
    ) +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$level),
      data = table[is.finite(table$quantile), ], size = 2.5,
      show.legend = c(colour = TRUE, shape = FALSE)
    ) +
    (if ("lower" %in% names(table)) profile_intervals(table, patients)) +
    (if (nrow(marks)) profile_marks(unique(marks))) +
    ggplot2::scale_colour_viridis_d(end = 0.9, limits = levels(table$level)) +
    ggplot2::scale_y_discrete(limits = rev(patients)) +
    ggplot2::expand_limits(x = 0) +
    ggplot2::labs(x = "Time", y = "Patient", colour = "Quantile") +
    theme_pysurvq()
}

# Staggered, the intervals of neighbouring levels do not hide each other.
profile_intervals <- function(table, patients) {
  table$y <- match(table$patient, rev(patients)) - 0.1 - 0.25 * as.integer(table$level) /
    nlevels(table$level)
  ggplot2::geom_segment(
    ggplot2::aes(
      pmin(.data$lower, .data$follow_up), .data$y,
      xend = pmin(.data$upper, .data$follow_up), colour = .data$level
    ),
    data = table[!is.na(table$lower), ], show.legend = FALSE
  )
}

profile_marks <- function(marks) {
  list(
    ggplot2::geom_point(ggplot2::aes(shape = .data$mark), data = marks, size = 3.5, stroke = 0.9),
    ggplot2::scale_shape_manual(NULL, values = c(outcome_marks, `not reached` = 62))
  )
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_residuals <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  table$status <- factor(table$event, c(TRUE, FALSE), c("event", "censored (a lower bound)"))
  hidden <- sum(is.infinite(table$residual))
  ggplot2::ggplot(table, ggplot2::aes(.data$median, .data$residual)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey30") +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$status, shape = .data$status),
      data = table[is.finite(table$residual), ], alpha = 0.6
    ) +
    scale_colour_pysurvq(drop = FALSE) +
    ggplot2::scale_shape(drop = FALSE) +
    ggplot2::labs(
      x = "Predicted median", y = "log time - log median", colour = NULL, shape = NULL,
      caption = if (hidden) paste("Not drawn:", hidden, "subjects, whose median is not reached.")
    ) +
    theme_pysurvq()
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_ipcw <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  ggplot2::ggplot(table, ggplot2::aes(.data$ipcw_pinball, factor(.data$model, rev(.data$model)))) +
    ggplot2::geom_col(fill = plot_colours[1], width = 0.6, alpha = 0.7, na.rm = TRUE) +
    ggplot2::labs(x = "IPCW pinball loss, as in the CNQ paper", y = NULL) +
    theme_pysurvq()
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_terciles <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  scores <- sprintf("width %.4g\nloss %.3f", table$width, table$pinball)
  table$label <- in_order(paste0(table$tercile, "\n", ifelse(table$n > 0, scores, "(empty)")))
  ggplot2::ggplot(table, ggplot2::aes(.data$label, .data$coverage)) +
    ggplot2::geom_col(ggplot2::aes(fill = "observed"), width = 0.6, alpha = 0.7, na.rm = TRUE) +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = plot_colours[1], na.rm = TRUE
    ) +
    ggplot2::geom_errorbar(
      ggplot2::aes(ymin = .data$expected, ymax = .data$expected, linetype = "expected"),
      width = 0.76, na.rm = TRUE
    ) +
    scale_fill_pysurvq() +
    ggplot2::expand_limits(y = 0:1) +
    ggplot2::labs(x = NULL, y = "Coverage of the 80% interval", fill = NULL, linetype = NULL) +
    theme_pysurvq()
}

#' @rdname plot.pysurvq_analysis
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_projection <- function(object, ...) {
  check_dots(...)
  table <- as.data.frame(object)
  table$model <- in_order(table$model)
  observed <- table[!is.na(table$observed) & !duplicated(table$time), ]
  band <- ggplot2::aes(
    ymin = .data$lower, ymax = .data$upper, colour = .data$model, fill = .data$model
  )
  projected <- table[!is.na(table$expected), ]
  layers <- if (anyDuplicated(projected$model)) {
    list(
      ggplot2::geom_ribbon(band, data = projected, alpha = 0.2, linetype = 0),
      ggplot2::geom_line(ggplot2::aes(colour = .data$model), data = projected),
      number_axis(table$time)
    )
  } else {
    list(
      ggplot2::geom_pointrange(band, data = projected, position = ggplot2::position_dodge(0.2)),
      ggplot2::scale_x_continuous(breaks = unique(table$time))
    )
  }
  ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$expected)) +
    layers +
    ggplot2::geom_point(ggplot2::aes(y = .data$observed, shape = "observed"), data = observed) +
    scale_colour_pysurvq(name = NULL) +
    scale_fill_pysurvq(name = NULL) +
    ggplot2::scale_shape(NULL) +
    ggplot2::labs(
      x = "Time", y = "Cumulative events",
      caption = if (anyNA(table$expected)) "A line stops where its model's follow-up ends."
    ) +
    theme_pysurvq()
}

# Drawing the tables of a comparison, a validation or a search.

metric_labels <- c(
  pinball = "Pinball loss (lower is better)",
  concordance = "Concordance (higher is better)",
  uno = "Uno's C (higher is better)",
  antolini = "Antolini's C (higher is better)",
  ibs = "Integrated Brier (lower is better)",
  brier = "Brier score (lower is better)",
  observed_expected = "Observed / expected (1 is best)",
  auc = "AUC (higher is better)",
  ipa = "IPA (higher is better)",
  slope = "Calibration slope (1 is best)",
  ici = "ICI (lower is better)",
  e50 = "E50 (lower is better)",
  e90 = "E90 (lower is better)",
  crossing = "Share of rows that cross",
  coverage_50 = "Coverage of the 50% interval",
  coverage_80 = "Coverage of the 80% interval"
)

#' @rdname evaluation-results
#' @exportS3Method ggplot2::autoplot
autoplot.pysurvq_validation <- function(object, type = NULL, metrics = NULL, ...) {
  check_dots(...)
  tables <- c(
    report = "scores", scores = "scores", differences = "gaps", calibration = "calibration",
    levels = "levels", brier = "brier", net_benefit = "net_benefit", subgroups = "subgroups"
  )
  type <- type %||% if (is.null(metrics)) "report" else "scores"
  type <- check_choice(type, "type", names(tables))
  ranked <- object$summary$model
  table <- object[[tables[[type]]]]
  if (NROW(table) == 0) {
    remedy <- if (type == "subgroups") "give `by`." else "see the notes."
    refuse("There is nothing to draw for ", quoted(type), ": ", remedy)
  }
  table$model <- factor(table$model, ranked)
  metrics <- metrics %||% c("pinball", "concordance", "ibs")
  plot <- switch(type,
    report = plot_report(object, 1:4),
    net_benefit = plot_report(object, 4),
    scores = plot_estimates(table, metrics) + ggplot2::labs(x = NULL),
    subgroups = plot_subgroups(table, metrics, object),
    differences = plot_estimates(table, metrics) +
      ggplot2::geom_vline(xintercept = 0, linetype = "dashed", colour = "grey40") +
      ggplot2::labs(x = paste("Difference from", ranked[1])),
    calibration = plot_risk_groups(table, object),
    levels = plot_calibration(table, "Share failing by each quantile"),
    brier = ggplot2::ggplot(table, ggplot2::aes(.data$time, .data$brier, colour = .data$model)) +
      ggplot2::geom_line(na.rm = TRUE) +
      ggplot2::labs(x = "Time", y = "Brier score (lower is better)")
  )
  models <- setdiff(ranked, object$null_model)
  colours <- c(plot_palette(length(models)), "grey55")
  names(colours) <- c(models, object$null_model)
  plot +
    ggplot2::scale_colour_manual(
      NULL, values = colours, breaks = ranked, aesthetics = c("colour", "fill")
    ) +
    ggplot2::labs(title = paste(strwrap(object$title, 80), collapse = "\n")) +
    theme_pysurvq() +
    ggplot2::theme(
      panel.spacing = ggplot2::unit(1.5, "lines"), legend.position = "bottom",
      strip.text.y = ggplot2::element_text(angle = 0, margin = ggplot2::margin(l = 6, r = 6))
    )
}

#' @rdname evaluation-results
#' @exportS3Method ggplot2::autoplot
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

plot_estimates <- function(table, metrics, rows = NULL) {
  metrics <- vapply(metrics, check_choice, "", "metrics", unique(table$metric))
  table <- table[table$metric %in% metrics, ]
  table$metric <- factor(table$metric, unique(metrics))
  labeller <- ggplot2::labeller(metric = sub(" (", "\n(", metric_labels, fixed = TRUE))
  facets <- if (is.null(rows)) {
    ggplot2::facet_wrap("metric", scales = "free_x", labeller = labeller)
  } else {
    panels <- ggplot2::vars(in_order(.data[[rows]]))
    ggplot2::facet_grid(panels, ggplot2::vars(.data$metric), scales = "free_x", labeller = labeller)
  }
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$model, colour = .data$model)) +
    estimate_layers() +
    facets +
    ggplot2::scale_y_discrete(NULL, limits = rev) +
    ggplot2::guides(colour = "none")
}

plot_subgroups <- function(table, metrics, result) {
  is_null <- table$model == result$null_model
  table <- table[!is_null | all(is_null), ]
  named <- sub("^Subgroup (.*): .*", "\\1", vapply(result$by, `[[`, "", "title"))
  table$subgroup <- named[table$subgroup]
  ideal <- intersect(metrics, c("observed_expected", "slope"))
  ideal <- data.frame(metric = factor(ideal, unique(metrics)), at = rep(1, length(ideal)))
  times <- vapply(c(result$time, result$horizon), format, "", digits = 4)
  plot_estimates(table, metrics, "subgroup") +
    ggplot2::geom_vline(ggplot2::aes(xintercept = .data$at), ideal, linetype = "dashed") +
    ggplot2::labs(x = paste0("Risks at time ", times[1], "; losses up to time ", times[2]))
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
  top <- max(table$expected, table$observed, table$upper, na.rm = TRUE)
  ggplot2::ggplot(table, ggplot2::aes(.data$expected, .data$observed, colour = .data$model)) +
    ggplot2::geom_abline(linetype = "dashed", colour = "grey40") +
    ggplot2::geom_linerange(ggplot2::aes(ymin = .data$lower, ymax = .data$upper), na.rm = TRUE) +
    ggplot2::geom_point(na.rm = TRUE) +
    ggplot2::coord_equal(xlim = c(0, top), ylim = c(0, top)) +
    ggplot2::labs(x = "Expected", y = "Observed", subtitle = what)
}

# A panel for each model. The null model's one point, the whole cohort, is in all of them.
plot_risk_groups <- function(table, result) {
  is_null <- table$model == result$null_model
  panels <- levels(droplevels(table$model[!is_null | all(is_null)]))
  table <- do.call(rbind, lapply(panels, function(name) {
    cbind(table[is_null | table$model == name, ], panel = factor(name, panels))
  }))
  curves <- result$smooth_calibration
  curves$panel <- factor(curves$model, panels)
  band <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data$model)
  plot_calibration(table, paste("Risk by time", format(result$time, digits = 4))) +
    ggplot2::geom_ribbon(band, curves, colour = NA, alpha = 0.15) +
    ggplot2::geom_line(data = curves) +
    ggplot2::facet_wrap("panel") +
    ggplot2::guides(colour = "none", fill = "none") +
    ggplot2::labs(caption = "Points: groups of predicted risk. Grey: the whole cohort.")
}

# The four panels of a validation, as facets of one plot. Each facet's title names its axes.

spread_caption <- "The bars under the calibration curves show the spread of predicted risks."

plot_report <- function(result, shown) {
  at <- paste("at time", format(result$time, digits = 4))
  titles <- c(
    paste0("Discrimination ", at, "\nSensitivity against 1 - specificity"),
    paste0("Calibration ", at, "\nObserved against predicted risk"),
    paste0(
      "Overall accuracy up to time ", format(result$horizon, digits = 4),
      "\nBrier score against time"
    ),
    paste0("Usefulness ", at, "\nNet benefit against risk threshold")
  )
  in_panel <- function(number, table, x, y) {
    placed <- data.frame(table, panel = factor(rep(titles[number], nrow(table)), titles))
    placed[c("x", "y")] <- table[c(x, y)]
    placed[rep(number %in% shown, nrow(table)), ]
  }
  columns <- c("panel", "model", "x", "y")
  smooth <- in_panel(2, result$smooth_calibration, "expected", "observed")
  benefit <- in_panel(4, drawn_benefit(result), "threshold", "estimate")
  is_policy <- benefit$model %in% c("Treat all", "Treat none")
  curves <- rbind(
    in_panel(1, result$roc, "false_positive", "true_positive")[columns], smooth[columns],
    in_panel(3, result$brier, "time", "brier")[columns], benefit[!is_policy, columns]
  )
  brier <- result$scores[result$scores$metric == "brier", ]
  brier$time <- result$time
  top <- min(1, 1.1 * max(0, smooth$x, smooth$y))
  ends <- data.frame(end = c(0, 1))
  diagonals <- rbind(in_panel(1, ends, "end", "end"), in_panel(2, ends * top, "end", "end"))
  by_model <- ggplot2::aes(colour = .data$model)
  ggplot2::ggplot(curves, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_line(data = diagonals, linetype = "dotted", colour = "grey40") +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = pmin(.data$upper, top), fill = .data$model), smooth,
      alpha = 0.15, show.legend = FALSE
    ) +
    ggplot2::geom_path(by_model, na.rm = TRUE) +
    ggplot2::geom_line(
      ggplot2::aes(linetype = .data$model), benefit[is_policy, ],
      colour = "grey20", na.rm = TRUE
    ) +
    ggplot2::geom_point(
      by_model, in_panel(3, brier, "time", "estimate"),
      na.rm = TRUE, show.legend = FALSE
    ) +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$base, ymax = .data$tip, colour = .data$model),
      spread_bars(smooth, top, result$summary$model),
      show.legend = FALSE
    ) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$label, colour = .data$model),
      in_panel(1, auc_labels(result), "right", "height"),
      hjust = 1, size = 3, show.legend = FALSE
    ) +
    ggplot2::discrete_scale("linetype", name = NULL, palette = function(n) c("dashed", "dotted")) +
    ggplot2::facet_wrap("panel", scales = "free", ncol = 2) +
    ggplot2::labs(x = NULL, y = NULL, caption = if (2 %in% shown) spread_caption)
}

# A harm far below 0 would flatten the part of the curves that matters.
drawn_benefit <- function(result) {
  table <- result$net_benefit[result$net_benefit$threshold %in% result$drawn_thresholds, ]
  table$estimate[which(table$estimate < -0.15 * max(0, table$estimate, na.rm = TRUE))] <- NA
  table
}

# A row of bars under the calibration curves for each model.
spread_bars <- function(smooth, top, ranked) {
  height <- 0.06 * top
  smooth$base <- -height * match(smooth$model, intersect(ranked, smooth$model))
  largest <- tapply(smooth$share, smooth$model, max)[smooth$model]
  smooth$tip <- smooth$base + 0.9 * height * smooth$share / as.double(largest)
  smooth
}

auc_labels <- function(result) {
  scores <- result$scores
  table <- scores[scores$metric == "auc" & scores$model %in% result$roc$model, ]
  table <- table[order(match(table$model, result$summary$model)), ]
  ends <- ifelse(is.na(table$lower), "", sprintf(" (%.2f, %.2f)", table$lower, table$upper))
  table$label <- sprintf("AUC %.2f%s", table$estimate, ends)
  table$right <- rep(1, nrow(table))
  table$height <- 0.085 * rev(seq_len(nrow(table))) - 0.04
  table
}

#' Draw a tree
#'
#' Each split is a card with its rule, its log-rank test, and the Kaplan-Meier curves of its two
#' branches. A rule too long for its card is cut short: [rules()] has it whole.
#'
#' @param object,x A fit from [nsotree()].
#' @inheritParams rules
#' @param depth How many levels of splits to draw, up to 5.
#' @param inches The width and height at which the plot will be shown, to fit the text to. For
#'   `plot()` the default is the size of the graphics device. Three levels need about 7 by 7.
#' @param ... For `plot()`, passed to `autoplot()`.
#' @return A ggplot. `plot()` draws it and returns it invisibly.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' tree <- nsotree(Surv(dtime, death) ~ age + nodes + pgr, rotterdam)
#' plot(tree)
#' @exportS3Method ggplot2::autoplot
autoplot.nsotree <- function(object, newdata = NULL, weights = NULL, depth = 3, inches = c(7, 7),
                             ...) {
  check_dots(...)
  drawing <- do.call(call_python, c(
    list("pysurvq.nsotree.diagram.diagram", object), rows_to_describe(object, newdata, weights),
    list(depth = depth, inches = inches)
  ))
  ggplot2::ggplot(mapping = ggplot2::aes(.data$x, .data$y, colour = .data$colour)) +
    ggplot2::geom_path(
      ggplot2::aes(group = .data$line, linewidth = .data$points / ggplot2::.pt), drawing$lines
    ) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$text, hjust = .data$align), drawing$labels,
      size = drawing$points, size.unit = "pt"
    ) +
    ggplot2::scale_colour_identity() +
    ggplot2::scale_linewidth_identity() +
    ggplot2::coord_cartesian(c(0, inches[1]), c(0, inches[2]), expand = FALSE) +
    ggplot2::theme_void() +
    ggplot2::theme(plot.background = ggplot2::element_rect(fill = "white", colour = NA))
}

#' @rdname autoplot.nsotree
#' @export
plot.nsotree <- function(x, ..., inches = grDevices::dev.size()) {
  draw(autoplot(x, ..., inches = inches))
}

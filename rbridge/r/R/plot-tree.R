#' Draw a tree
#'
#' @description
#' The tree's questions are on the left. Each leaf is a card with its patients, its events, their
#' survival at one time and its score, beside a Kaplan-Meier curve with the numbers at risk. If the
#' same question is asked in several branches, the questions get letters and are written out once.
#'
#' A fit with no split is drawn as points for each variable, beside the curves of its risk groups.
#'
#' @param object,x A fit from [nsotree()].
#' @inheritParams rules
#' @param depth How many levels of splits to draw, up to 5. By default all of them, or 3 if the tree
#'   has more than 8 leaves.
#' @param inches The width and height at which the plot will be shown, to fit the text to. For
#'   `plot()` the default is the size of the graphics device. Eight leaves need about 7 by 7.
#' @param time The time at which each card gives the observed survival. By default a round one.
#' @param cause With competing risks, the label or number of the cause whose tree to draw. The
#'   curves are then its cumulative incidence.
#' @param ... For `plot()`, passed to `autoplot()`.
#' @return A ggplot. `plot()` draws it and returns it invisibly.
#' @examplesIf pysurvq_available()
#' library(survival)
#' groups <- nsotree(
#'   Surv(dtime, death) ~ age + size + nodes + pgr, rotterdam,
#'   leaves = "constant", max_leaves = 5
#' )
#' plot(groups, time = 5 * 365)
#' plot(nsotree(Surv(time, status) ~ age + sex + ph.ecog, lung))
#' @exportS3Method ggplot2::autoplot
autoplot.nsotree <- function(object, newdata = NULL, weights = NULL, depth = NULL, inches = c(7, 7),
                             time = NULL, cause = NULL, ...) {
  check_dots(...)
  drawing <- do.call(call_python, c(
    list("pysurvq.nsotree.diagram.diagram", object), rows_to_describe(object, newdata, weights),
    list(depth = depth, time = as_time(time, object), inches = inches),
    list(cause = fit_cause(object, cause))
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

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
plot_colours <- c(
  "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"
)

plot_palette <- function(n) {
  if (n <= length(plot_colours)) plot_colours[seq_len(n)] else grDevices::hcl.colors(n, "Dark 3")
}

scale_colour_pysurvq <- function(...) {
  ggplot2::discrete_scale("colour", palette = plot_palette, ...)
}

scale_fill_pysurvq <- function(...) {
  ggplot2::discrete_scale("fill", palette = plot_palette, ...)
}

theme_pysurvq <- function() {
  ggplot2::theme_minimal(base_size = 11) +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.margin = ggplot2::margin(6, 14, 6, 6),
      plot.title.position = "plot"
    )
}

# Whole numbers, such as a count of nodes, get no tick between them.
number_axis <- function(values) {
  whole <- function(limits) Filter(function(tick) tick %% 1 == 0, pretty(limits))
  if (all(values %% 1 == 0)) ggplot2::scale_x_continuous(breaks = whole)
}

in_order <- function(x) {
  factor(x, unique(x))
}

draw <- function(plot) {
  print(plot)
  invisible(plot)
}

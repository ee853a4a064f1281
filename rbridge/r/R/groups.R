# The argument `by`: an expression, a one-sided formula or the name of a column.

# A table of one column, named as the user wrote it, or NULL if `by` is.
read_groups <- function(quosure, data) {
  by <- look_up(quosure, "by", data)
  if (is.null(by)) {
    return(NULL)
  }
  if (rlang::is_formula(by, lhs = FALSE)) {
    return(read_groups(rlang::as_quosure(by), data))
  }
  name <- if (rlang::is_string(by)) by else rlang::as_label(quosure)
  if (rlang::is_string(by)) {
    if (!by %in% names(data)) refuse("`by` is ", quoted(by), ", but the data lack that column.")
    by <- data[[by]]
  }
  if (!is.atomic(by) || length(by) != nrow(data)) {
    refuse("`by` must name a column, or give one group for each of the ", nrow(data), " rows.")
  }
  by <- undress(by)
  if (inherits(by, "haven_labelled")) by <- haven::as_factor(by)
  # Python checks text for slips of spelling, and needs R's own labels for anything else.
  list2DF(stats::setNames(list(if (is_category(by)) by else factor(by)), name))
}

# The same table for some of the `rows`, with only the levels that they have.
subgroups_of <- function(quosure, data, rows) {
  groups <- read_groups(quosure, data)
  if (!is.null(groups)) list2DF(lapply(groups, function(labels) factor(labels[rows])))
}

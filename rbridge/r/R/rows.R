# Which rows count: subset, weights, cluster and na.action.

count_rows <- function(expr, env) {
  tryCatch(NROW(eval(expr, env)), error = function(error) {
    reason <- conditionMessage(error)
    refuse("Cannot compute ", quoted(label_of(expr)), ": ", reason, ". Give `data`.")
  })
}

subset_rows <- function(subset, data) {
  rows <- seq_len(nrow(data))
  if (is.null(subset)) {
    return(rows)
  }
  if (is.logical(subset) && length(subset) %in% c(1, nrow(data))) {
    return(rows[subset & !is.na(subset)])
  }
  picked <- if (is.character(subset)) {
    match(subset, rownames(data))
  } else if (is.numeric(subset)) {
    rows[subset]
  } else {
    NA
  }
  if (anyNA(picked)) {
    refuse("`subset` must be TRUE or FALSE for each of the ", nrow(data), " rows, or row numbers.")
  }
  picked
}

check_weights <- function(weights, n_rows) {
  if (is.null(weights)) {
    return(NULL)
  }
  check_numbers(weights, "`weights`", n_rows, "Give a number for each row.")
  as.double(unclass(weights))
}

# A missing or negative weight stays in, to be refused with the outcome.
counted_rows <- function(weights, rows) {
  if (is.null(weights)) rep(TRUE, length(rows)) else !weights[rows] %in% 0
}

check_cluster <- function(cluster, n_rows) {
  if (!is.null(cluster) && !(is.atomic(cluster) && length(cluster) == n_rows)) {
    refuse("`cluster` must have one label for each of the ", n_rows, " rows.")
  }
  cluster
}

na_function <- function(na_action) {
  na_action <- na_action %||% getOption("na.action") %||% stats::na.omit
  if (rlang::is_string(na_action)) na_action <- get0(na_action, asNamespace("stats"))
  if (!is.function(na_action)) refuse("`na.action` must be a function such as na.exclude.")
  na_action
}

is_exclude <- function(na_action) {
  identical(na_function(na_action), stats::na.exclude)
}

# The positions of the rows that `na_action` drops, with its class, or NULL.
apply_na_action <- function(values, n_rows, na_action) {
  action <- na_function(na_action)
  gaps <- Filter(anyNA, values)
  if (length(gaps) == 0) {
    return(NULL)
  }
  counts <- vapply(gaps, function(value) sum(!complete_rows(list(value), n_rows)), 0L)
  where <- paste0("'", names(gaps), "' (", counts, ")")[order(-counts)]
  where <- paste(utils::head(where, 10), collapse = ", ")
  frame <- tryCatch(action(as_table(gaps, "data")), error = function(error) NULL)
  dropped <- attr(frame, "na.action")
  if (!all(which(!complete_rows(gaps, n_rows)) %in% dropped)) {
    refuse("There are missing values in ", where, ". Impute them, or use na.action = na.omit.")
  }
  if (length(dropped) == n_rows) {
    refuse("Every row has a missing value, in ", where, ". Impute them or leave a column out.")
  }
  # Row names may identify patients.
  unname(dropped)
}

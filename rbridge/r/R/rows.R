# Which rows count: subset, weights, cluster and na.action.

count_rows <- function(expr, env) {
  tryCatch(NROW(eval(expr, env)), error = function(error) {
    reason <- conditionMessage(error)
    refuse("Cannot compute ", quoted(label_of(expr)), ": ", reason, ". Give `data`.")
  })
}

subset_rows <- function(subset, data) {
  rows <- seq_len(nrow(data))
  subset <- undress(subset)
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
  as.double(unclass(undress(weights)))
}

# A missing or negative weight stays in, to be refused with the outcome.
counted_rows <- function(weights, rows) {
  if (is.null(weights)) rep(TRUE, length(rows)) else !weights[rows] %in% 0
}

check_cluster <- function(cluster, n_rows) {
  if (!is.null(cluster) && !(is.atomic(cluster) && length(cluster) == n_rows)) {
    refuse("`cluster` must have one label for each of the ", n_rows, " rows.")
  }
  # A double cannot tell long identifiers apart.
  if (inherits(cluster, "integer64")) bit64::as.character.integer64(cluster) else cluster
}

cluster_labels <- function(expr, data, scope) {
  if (is_column(expr, data)) eval(expr, data) else evaluate(expr, "cluster()", scope, nrow(data))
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
apply_na_action <- function(values, n_rows, na_action, warn = TRUE, imputable = TRUE) {
  action <- na_function(na_action)
  gaps <- Filter(anyNA, values)
  if (length(gaps) == 0) {
    return(NULL)
  }
  counts <- vapply(gaps, function(value) sum(!complete_rows(list(value), n_rows)), 0L)
  where <- paste0("'", names(gaps), "' (", counts, ")")[order(-counts)]
  where <- paste(utils::head(where, 10), collapse = ", ")
  or_impute <- if (imputable) ", or keep the rows with missing = \"impute\" in cnq() or nsotree()"
  frame <- tryCatch(action(as_table(gaps, "data")), error = function(error) NULL)
  dropped <- attr(frame, "na.action")
  if (!all(which(!complete_rows(gaps, n_rows)) %in% dropped)) {
    refuse("There are missing values in ", where, ". Use na.action = na.omit", or_impute, ".")
  }
  if (length(dropped) == n_rows) {
    refuse("Every row has a missing value, in ", where, ". Leave a column out", or_impute, ".")
  }
  if (warn && length(dropped) > n_rows / 10) {
    caution(
      length(dropped), " of ", n_rows, " rows were dropped for missing values in ", where,
      ". The rest may not be typical. Leave out those columns", or_impute, "."
    )
  }
  # Row names may identify patients.
  unname(dropped)
}

# A design is the checked rows that go to Python. Its blueprint repeats the coding on new rows,
# and holds no row of the data.

outcome_fields <- c("time", "event", "entry", "cause", "weights", "cluster")

design_from_call <- function(call, env, impute = FALSE) {
  formula <- check_formula(eval(call[["formula"]], env), env)
  data <- eval(call[["data"]], env)
  if (!is.null(data)) data <- as_table(data, "data")
  in_data <- function(name) {
    typed <- as_written(call[[name]], env)
    outside <- setdiff(symbols_in(typed$expr), names(data))
    found <- all(vapply(outside, exists, NA, envir = typed$env))
    tryCatch(
      eval(typed$expr, data, if (found) typed$env else environment(formula)),
      error = function(error) refuse("Cannot compute `", name, "`: ", conditionMessage(error), ".")
    )
  }
  column_of <- function(name) {
    typed <- as_written(call[[name]], env)
    column_named(spell_out(typed$expr, data, typed$env))
  }
  design <- build_design(
    formula, data, in_data("weights"), in_data("subset"), eval(call[["na.action"]], env),
    in_data("cluster"),
    reserved = c(column_of("weights"), column_of("cluster")), impute = impute, warn = TRUE
  )
  if (isTRUE(column_of("cluster") %in% names(data))) {
    design$blueprint$cluster <- as.name(column_of("cluster"))
  }
  design
}

# An argument that came through a wrapper's `...` shows in the call as ..1, ..2 and so on.
as_written <- function(expr, env) {
  if (!is.name(expr) || !grepl("^\\.\\.[0-9]+$", expr)) {
    return(list(expr = expr, env = env))
  }
  typed <- eval(quote(rlang::enquos0(...)), env)[[as.integer(substring(expr, 3))]]
  if (!is.language(rlang::quo_get_expr(typed))) {
    return(list(expr = rlang::quo_get_expr(typed), env = env))
  }
  as_written(rlang::quo_get_expr(typed), rlang::quo_get_env(typed))
}

column_named <- function(expr) {
  if (is.name(expr)) as.character(expr) else field_of(expr)
}

check_formula <- function(formula, env) {
  if (rlang::is_string(formula)) formula <- stats::as.formula(formula, env)
  if (!rlang::is_formula(formula, lhs = TRUE)) {
    refuse("`formula` must be a formula such as Surv(time, status) ~ age + sex.")
  }
  stats::as.formula(call("~", formula[[2]], formula[[3]]), environment(formula) %||% env)
}

# `reserved` names the columns that `.` leaves out, beside the outcome, strata and cluster. `coding`
# is that of a training outcome. With `impute`, rows with missing covariates stay. `warn` is for
# the one design of a user's call, which says so if `na_action` drops many rows.
build_design <- function(formula, data, weights = NULL, subset = NULL, na_action = NULL,
                         cluster = NULL, reserved = character(), coding = NULL, impute = FALSE,
                         warn = FALSE) {
  formula <- check_formula(formula, parent.frame())
  if (!is.null(data)) data <- as_table(data, "data")
  formula <- spell_out_formula(formula, data)
  env <- guard_columns(formula, data)
  response <- read_response(formula[[2]], env)
  layout <- read_formula(formula, names(data), reserved)
  n_rows <- if (is.null(data)) count_rows(response[[1]], env) else nrow(data)
  expressions <- c(layout$inputs, layout$strata)
  data <- data %||% list2DF(nrow = n_rows)
  wanted <- c(response, expressions, layout$removed)
  if (!is_column(layout$cluster, data)) wanted <- c(wanted, layout$cluster)
  variables <- find_variables(wanted, data, env, n_rows)
  if (ncol(data) == 0 && length(variables)) data <- as_table(variables, "data")
  outcome <- evaluate_outcome(response, variables, env, n_rows, coding)
  if (!is.null(layout$cluster)) {
    if (!is.null(cluster)) refuse("Give `cluster` or a cluster() term, not both.")
    cluster <- cluster_labels(layout$cluster, data, list2env(variables, parent = env))
  }
  weights <- check_weights(weights, n_rows)
  offered <- subset_rows(subset, data)
  counted <- counted_rows(weights, offered)
  rows <- if (all(counted)) offered else offered[counted]
  if (length(rows) == 0) refuse("No rows are left to fit. Check `data`, `subset` and `weights`.")
  outcome_variables <- intersect(unlist(lapply(response, symbols_in)), names(variables))
  variables <- lapply(variables, take_rows, rows)

  inputs <- learn_inputs(expressions, variables, env, length(rows))
  values <- evaluate_inputs(inputs$expressions, variables, env, length(rows))
  needed <- if (impute) strata_values(layout$inputs, values) else values
  dropped <- apply_na_action(needed, length(rows), na_action, warn, imputable = !impute)
  kept <- if (is.null(dropped)) seq_along(rows) else seq_along(rows)[-dropped]
  inputs$unrepeatable <- find_unrepeatable(inputs, variables, values, kept)
  blueprint <- c(
    learn_blueprint(layout, inputs, values, kept, impute),
    list(
      ranges = learn_ranges(layout, inputs, variables, kept),
      response = formula[[2]],
      outcome = list(
        expressions = response, variables = outcome_variables, coding = outcome$coding,
        env = capture_needs(
          c(response, layout$cluster), env, n_rows,
          skip = c(names(variables), names(data))
        )
      )
    )
  )
  blueprint$typical <- learn_typical(blueprint, variables, kept)
  design <- assemble(blueprint, values, kept, data, take_rows(rows, kept))
  if (length(dropped)) counted[which(counted)[dropped]] <- FALSE
  design$complete <- counted
  design$offered <- offered
  design$na.action <- dropped
  design$pad <- inherits(dropped, "exclude") || is_exclude(na_action)
  design$formula <- formula
  with_outcome(design, outcome, weights, check_cluster(cluster, n_rows))
}

learn_blueprint <- function(layout, inputs, values, kept, impute) {
  covariates <- seq_along(layout$inputs)
  used <- values[covariates]
  categories <- vapply(used, is_category, NA)
  used[categories] <- lapply(used[categories], take_rows, kept)
  c(
    learn_coding(layout$terms, used, inputs, impute),
    list(
      inputs = inputs,
      terms = layout$terms,
      typed = layout$inputs,
      strata_typed = layout$strata,
      strata = if (length(layout$strata)) learn_strata(strata_values(layout$inputs, values), kept),
      cluster = layout$cluster,
      cluster_in_formula = !is.null(layout$cluster)
    )
  )
}

strata_values <- function(covariates, values) {
  values[seq_along(values) > length(covariates)]
}

assemble <- function(blueprint, values, kept, data, rows) {
  strata <- if (!is.null(blueprint$strata)) {
    labels <- stratum_labels(strata_values(blueprint$typed, values), kept)
    factor(known_values(labels, blueprint$strata, "strata()"), blueprint$strata)
  }
  design <- list(
    x = build_matrix(blueprint, values[seq_along(blueprint$typed)], kept),
    time = NULL, event = NULL, entry = NULL, cause = NULL, weights = NULL, cluster = NULL,
    strata = strata,
    rows = rows, row_names = as.character(take_rows(attr(data, "row.names"), rows)),
    data = data, blueprint = blueprint
  )
  structure(design, class = "pysurvq_design")
}

with_outcome <- function(design, outcome, weights, cluster) {
  outcome[c("weights", "cluster")] <- list(weights, cluster)
  design[outcome_fields] <- outcome_rows(outcome, design$rows)
  if (!is.null(cluster)) {
    design$cluster <- match(design$cluster, unique(design$cluster[!is.na(design$cluster)]))
  }
  naming_rows(
    call_python(
      "rbridge.covariates.check_outcome", py_y(design), py_vector(design$weights),
      py_vector(design$cluster)
    ),
    design$row_names
  )
  design
}

# The whole outcome of some rows of a design.
outcome_rows <- function(design, rows) {
  lapply(stats::setNames(nm = outcome_fields), function(field) take_rows(design[[field]], rows))
}

as_surv <- function(outcome) {
  status <- outcome[["cause"]] %||% outcome$event
  if (is.null(outcome[["entry"]])) {
    survival::Surv(outcome$time, status)
  } else {
    survival::Surv(outcome$entry, outcome$time, status)
  }
}

imputes <- function(settings) {
  identical(settings[["missing"]], "impute")
}

pad_rows <- function(values, design) {
  if (!design$pad || all(design$complete)) {
    return(values)
  }
  padded <- take_rows(values, match(seq_along(design$complete), which(design$complete)))
  if (is.data.frame(padded)) rownames(padded) <- NULL
  padded
}

# The covariates of some of a design's rows.
design_rows <- function(design, rows) {
  x <- design$x[rows, , drop = FALSE]
  list(x = x, strata = design$strata[rows], blueprint = design$blueprint)
}

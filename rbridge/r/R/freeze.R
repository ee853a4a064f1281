# Making a formula's expressions repeatable on new rows, in any session, without the training data.

# Writes into `expr` what it learns from the data: a spline's knots, the mean in `age - mean(age)`,
# the levels of factor(). `value` is what `expr` gives in `scope`, which has `n_rows` rows.
freeze <- function(expr, value, scope, n_rows) {
  if (!is.call(expr) || function_name(expr) == "function") {
    return(expr)
  }
  typed <- expr
  for (i in operand_positions(expr)) {
    if (!is.call(expr[[i]])) next
    part <- quietly(expr[[i]], scope)
    is_summary <- is.atomic(part) && !is.null(part) && NROW(part) != n_rows
    expr[[i]] <- if (is_summary) part else freeze(expr[[i]], part, scope, n_rows)
  }
  if (function_name(expr) %in% c("<", "<=", ">", ">=")) refuse_text_comparison(typed, scope)
  if (is.factor(value) && function_name(expr) %in% c("factor", "as.factor", "ordered")) {
    return(freeze_factor(expr, typed, scope))
  }
  tryCatch(stats::makepredictcall(value, expr), error = function(error) expr)
}

quietly <- function(expr, scope) {
  tryCatch(suppressWarnings(eval(expr, scope)), error = function(error) NULL)
}

# R compares "10" with 9 as text, and finds it smaller.
refuse_text_comparison <- function(expr, scope) {
  sides <- lapply(operands(expr), quietly, scope)
  text <- vapply(sides, is.character, NA)
  if (any(text) && any(vapply(sides, is.numeric, NA))) {
    refuse(
      quoted(label_of(operands(expr)[text][[1]])), " is text", example_of(sides[text][[1]]),
      ", but ", quoted(label_of(expr)), " compares it with a number. Convert it to numbers."
    )
  }
}

freeze_factor <- function(expr, typed, scope) {
  if (function_name(expr) == "as.factor") expr[[1]] <- quote(factor)
  expr <- match.call(factor, expr)
  seen <- as.character(sort(unique(eval(expr$x, scope))))
  if (is.null(expr$levels)) expr$levels <- unique(seen)
  check <- call(":::", quote(pysurvq), quote(known_values))
  expr$x <- as.call(list(check, expr$x, seen, label_of(match.call(factor, typed)$x)))
  expr
}

# A new environment with the functions and constants that `expressions` use, and nothing else of
# the caller's. A package's function is kept by name, so that a saved fit follows its updates.
capture_needs <- function(expressions, env, n_rows, skip = character(), visited = list()) {
  needs <- new.env(parent = globalenv())
  called <- unique(unlist(lapply(expressions, functions_in)))
  symbols <- setdiff(unlist(lapply(expressions, symbols_in)), c(skip, "..."))
  for (name in union(called, symbols)) {
    value <- tryCatch(
      get0(name, env, mode = if (name %in% called) "function" else "any"),
      error = function(error) NULL
    )
    if (is.null(value) || identical(value, get0(name, baseenv()))) next
    if (is.function(value)) {
      capture_function(value, name, needs, n_rows, visited)
    } else if (is_constant(value, n_rows)) {
      assign(name, value, needs)
    }
  }
  needs
}

capture_function <- function(value, name, needs, n_rows, visited) {
  home <- environment(value)
  if (is.null(home)) {
    return(assign(name, value, needs))
  }
  if (isNamespace(home)) {
    if (!identical(get0(name, home), value)) {
      return(assign(name, value, needs))
    }
    fetch <- call(":::", as.name(getNamespaceName(home)), as.name(name))
    return(makeActiveBinding(name, as.function(list(fetch), baseenv()), needs))
  }
  copy <- utils::removeSource(value)
  if (!any(vapply(visited, identical, NA, value))) {
    parts <- c(list(body(value)), Filter(Negate(rlang::is_missing), as.list(formals(value))))
    environment(copy) <- capture_needs(
      parts, home, n_rows, names(formals(value)), c(visited, value)
    )
  } else {
    environment(copy) <- needs
  }
  assign(name, copy, needs)
}

is_constant <- function(value, n_rows) {
  if (is.list(value)) {
    return(NROW(value) < n_rows && all(vapply(value, is_constant, NA, n_rows)))
  }
  is.atomic(value) && NROW(value) < n_rows || is.null(value)
}

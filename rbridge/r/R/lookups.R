# Columns that a formula names indirectly, as in get(v) or d$age. Written out as plain names, they
# are found in the data, left out of `.`, and looked for in new data like any other.

spell_out_formula <- function(formula, data) {
  indirect <- c("get", "get0", "eval", "$", "[[", "[", "strat")
  if (any(all.names(formula) %in% indirect)) {
    formula[-1] <- lapply(as.list(formula)[-1], spell_out, data, environment(formula))
  }
  formula
}

spell_out <- function(expr, data, env) {
  if (!is.call(expr) || function_name(expr) == "function") {
    return(expr)
  }
  for (i in operand_positions(expr)) {
    if (is.call(expr[[i]])) expr[[i]] <- spell_out(expr[[i]], data, env)
  }
  if (is_rms_strata(expr, env)) expr[[1]] <- quote(strata)
  looked_up(expr, data, env) %||% expr
}

is_rms_strata <- function(expr, env) {
  if (function_name(expr) != "strat") {
    return(FALSE)
  }
  own <- if (is.name(expr[[1]])) get0("strat", env, mode = "function")
  is.null(own) || environmentName(environment(own)) == "rms"
}

# What `expr` stands for if it only looks something up, and otherwise NULL.
looked_up <- function(expr, data, env) {
  last <- function() {
    is_given <- !rlang::is_missing(expr[[length(expr)]])
    if (is_given && !any(symbols_in(expr[[length(expr)]]) %in% names(data))) {
      quietly(expr[[length(expr)]], env)
    }
  }
  column <- function(name) if (rlang::is_string(name) && name %in% names(data)) as.name(name)
  from_data <- function() {
    table <- expr[[2]]
    identical(table, quote(.data)) ||
      is.name(table) && !is_column(table, data) && identical(quietly(table, env), data)
  }
  switch(paste0(function_name(expr), length(expr) - 1),
    get1 = ,
    get01 = if (rlang::is_string(name <- last()) && nzchar(name)) as.name(name),
    eval1 = {
      code <- last()
      if (is.expression(code) && length(code) == 1) code <- code[[1]]
      if (is.name(code) || is.call(code)) spell_out(code, data, env)
    },
    `$2` = if (from_data()) column(field_of(expr)),
    `[[2` = if (from_data()) column(last()),
    `[3` = if (rlang::is_missing(expr[[3]]) && from_data()) column(last())
  )
}

# The formula's environment, in which a function that fetches a column by a name of its own making
# cannot get a workspace variable of that name in the column's place.
guard_columns <- function(formula, data) {
  env <- environment(formula)
  hidden <- setdiff(names(data), c(all.names(formula), names(baseenv()), "", NA))
  guard <- new.env(parent = env)
  lapply(Filter(function(name) exists(name, env), hidden), function(name) {
    makeActiveBinding(name, function() {
      refuse("The formula fetches the column ", quoted(name), " without naming it. Write its name.")
    }, guard)
  })
  guard
}

# Small questions about R expressions.

label_of <- function(expr) {
  enc2utf8(if (is.name(expr)) as.character(expr) else deparse1(expr, backtick = FALSE))
}

# The name of the function that `expr` calls, without its package; "" if there is none.
function_name <- function(expr) {
  if (!is.call(expr)) {
    return("")
  }
  called <- expr[[1]]
  if (function_name(called) %in% c("::", ":::")) called <- called[[3]]
  if (is.name(called)) as.character(called) else ""
}

# The positions in a call that R evaluates: not the field in `x$field`, nor a package's name.
operand_positions <- function(expr) {
  if (!is.call(expr)) {
    return(integer())
  }
  switch(function_name(expr),
    `::` = ,
    `:::` = ,
    quote = integer(),
    `$` = ,
    `@` = 2L,
    `function` = 3L,
    seq_along(expr)[-1]
  )
}

operands <- function(expr) {
  as.list(expr)[operand_positions(expr)]
}

# `expr` and every expression inside it. A loop, since a long sum nests too deep for recursion.
parts_of <- function(expr) {
  parts <- list()
  layer <- list(expr)
  while (length(layer)) {
    parts[[length(parts) + 1]] <- layer
    calls <- Filter(is.call, layer)
    heads <- Filter(is.call, lapply(calls, `[[`, 1))
    layer <- c(heads, do.call(c, lapply(calls, operands)))
  }
  unname(do.call(c, parts))
}

symbols_in <- function(expr) {
  if (is.name(expr)) {
    return(as.character(expr))
  }
  setdiff(vapply(Filter(is.name, parts_of(expr)), as.character, ""), "")
}

is_column <- function(expr, data) {
  is.name(expr) && as.character(expr) %in% names(data)
}

# The columns that `expr` may read: its symbols, and the `time` of d$time or d[["time"]].
columns_named <- function(expr) {
  c(symbols_in(expr), unlist(lapply(parts_of(expr), field_of)))
}

field_of <- function(expr) {
  if (!function_name(expr) %in% c("$", "[[", "[") || rlang::is_missing(expr[[length(expr)]])) {
    return(NULL)
  }
  field <- expr[[length(expr)]]
  if (rlang::is_string(field) || function_name(expr) == "$") as.character(field)
}

functions_in <- function(expr) {
  if (!is.call(expr)) {
    return(character())
  }
  setdiff(vapply(parts_of(expr), function_name, ""), "")
}

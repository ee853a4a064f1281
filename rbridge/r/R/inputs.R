# The inputs of a model: the values of the expressions that its terms are built from.

# Returns the frozen `expressions`, what they need from the caller (`env`), a `prototype` of each
# variable, and the variables that each expression `uses`.
learn_inputs <- function(expressions, variables, env, n_rows) {
  scope <- list2env(variables, parent = env)
  computed <- which(vapply(expressions, Negate(is.name), NA))
  for (i in computed) {
    expressions[[i]] <- learn_expression(expressions[[i]], scope, n_rows)
  }
  uses <- lapply(expressions, symbols_in)
  uses[computed] <- lapply(uses[computed], intersect, names(variables))
  used <- unique(as.character(unlist(uses)))
  list(
    expressions = expressions,
    env = capture_needs(expressions[computed], env, n_rows, skip = used),
    prototypes = Map(prototype_of, variables[used], used %in% unlist(uses[computed])),
    uses = uses
  )
}

learn_expression <- function(expr, scope, n_rows) {
  if (function_name(expr) %in% c("|", "||")) refuse_random_effect(expr, scope, n_rows)
  value <- quietly(expr, scope)
  if (is.null(value)) {
    # poly() stops at a missing value, where most functions pass it on.
    complete <- complete_variables(expr, scope, n_rows)
    scope <- narrow(expr, scope, which(complete))
    n_rows <- sum(complete)
    value <- quietly(expr, scope)
  }
  freeze(expr, value, scope, n_rows)
}

# R would read (1 | site) as "1 or site", which is always TRUE.
refuse_random_effect <- function(expr, scope, n_rows) {
  is_flag <- function(side) length(side) == n_rows && all(side %in% c(0, 1, NA)) && !is.factor(side)
  if (!all(vapply(lapply(operands(expr), quietly, scope), is_flag, NA))) {
    refuse(
      "Random effects such as (", label_of(expr), ") are not supported. Enter the variable as a ",
      "factor, whose levels are shrunk, or use cluster() to keep a subject's rows together."
    )
  }
}

evaluate_inputs <- function(expressions, variables, env, n_rows) {
  scope <- list2env(variables, parent = env)
  Map(function(expr, label) {
    value <- if (is.name(expr)) {
      eval(expr, scope)
    } else if (n_rows == 0) {
      logical()
    } else {
      evaluate(expr, label, scope, n_rows)
    }
    check_input(value, label, n_rows)
  }, expressions, names(expressions))
}

evaluate <- function(expr, label, scope, n_rows) {
  if (n_rows == 1 && is.call(expr)) {
    # poly(x, y) takes a single value of y for the degree.
    return(take_rows(evaluate(expr, label, narrow(expr, scope, c(1, 1)), 2), 1))
  }
  value <- tryCatch(eval(expr, scope), error = identity)
  if (!inherits(value, "error")) {
    return(undress(value))
  }
  if (inherits(value, "pysurvq_error")) stop(value)
  complete <- complete_variables(expr, scope, n_rows)
  if (!any(complete)) {
    return(rep(NA, n_rows))
  }
  if (all(complete)) refuse_expression(expr, label, scope, value)
  value <- evaluate(expr, label, narrow(expr, scope, which(complete)), sum(complete))
  take_rows(value, match(seq_len(n_rows), which(complete)))
}

refuse_expression <- function(expr, label, scope, error) {
  variables <- variables_of(expr, scope)
  text <- names(variables)[vapply(variables, kind_of, "") == kind_of("")]
  refuse(
    "Cannot compute ", quoted(label), ": ", conditionMessage(error), ".",
    if (length(text)) {
      paste0(" Column ", quoted(text[1]), " is not numeric", example_of(variables[[text[1]]]), ".")
    }
  )
}

check_input <- function(value, label, n_rows) {
  if (inherits(value, "Surv")) {
    refuse(quoted(label), " is an outcome. Remove it from the right side of the formula.")
  }
  usable <- is.atomic(value) && !is.complex(value) && !is.raw(value) && length(dim(value)) <= 2
  if (!usable || is.character(value) && NCOL(value) > 1) {
    refuse(
      "Column ", quoted(label), " is of class ", quoted(class(value)),
      ". A covariate must be numbers, logical values, a factor or text."
    )
  }
  if (NROW(value) != n_rows) {
    refuse(quoted(label), " has ", NROW(value), " value(s), but the data have ", n_rows, " rows.")
  }
  if (is.factor(value)) {
    # addNA() makes missing a level like any other.
    levels(value)[is.na(levels(value))] <- "<NA>"
    return(value)
  }
  unclass(value)
}

# The labels of the expressions that give a row another value when it is alone, as rank() does,
# or that name their data frame, as `lung$age` does.
find_unrepeatable <- function(inputs, variables, values, rows) {
  computed <- which(vapply(inputs$expressions, Negate(is.name), NA))
  repeats <- vapply(computed, function(i) {
    if (anyNA(values[[i]])) rows <- rows[complete_rows(values[i], NROW(values[[i]]))[rows]]
    spread <- rows[round(seq(1, length(rows), length.out = min(4, length(rows))))]
    used <- variables[inputs$uses[[i]]]
    is_same_alone <- function(row) {
      alone <- tryCatch(
        suppressWarnings(
          evaluate_inputs(inputs$expressions[i], lapply(used, take_rows, row), inputs$env, 1)[[1]]
        ),
        error = function(error) NULL
      )
      isTRUE(all.equal(as.vector(alone), as.vector(take_rows(values[[i]], row))))
    }
    # Lumping rare levels together shows only in a row that has one.
    each_level <- if (is_category(values[[i]])) rows[!duplicated(values[[i]][rows])]
    tried <- unique(c(spread, utils::head(each_level, 10)))
    !any(vapply(used, is.data.frame, NA)) && all(vapply(tried, is_same_alone, NA))
  }, NA)
  names(inputs$expressions)[computed[!repeats]]
}

variables_of <- function(expr, scope) {
  mget(intersect(symbols_in(expr), names(scope)), scope)
}

complete_variables <- function(expr, scope, n_rows) {
  complete_rows(Filter(is.atomic, variables_of(expr, scope)), n_rows)
}

narrow <- function(expr, scope, rows) {
  list2env(lapply(variables_of(expr, scope), take_rows, rows), parent = parent.env(scope))
}

complete_rows <- function(values, n_rows) {
  complete <- rep(TRUE, n_rows)
  for (value in Filter(anyNA, values)) {
    complete <- complete & if (is.matrix(value)) rowSums(is.na(value)) == 0 else !is.na(value)
  }
  unname(complete)
}

# Reading a formula's structure. Nothing here evaluates it, and no name is ever parsed as text.

unsupported_terms <- c(
  tt = "Time-varying effects are not supported; cnq() lets a covariate act early or late.",
  offset = "Enter the variable as an ordinary covariate.",
  frailty = "Use cluster() to keep a subject's rows together.",
  pspline = "Use splines::ns(), or enter the variable as it is.",
  ridge = "Enter the variables as they are: the models have their own penalties."
)

# Returns `inputs` (the expressions that terms multiply, named by label), `terms` (for each, the
# positions of its inputs), `strata`, `cluster` and `removed` (expressions that the formula only
# subtracts).
read_formula <- function(formula, columns, reserved = character()) {
  rhs <- formula[[3]]
  refuse_unsupported(rhs)
  outside <- c(reserved, columns_named(formula[[2]]), special_columns(rhs))
  dot <- expand_dot(rhs, setdiff(columns, outside))
  layout <- stats::terms(stats::as.formula(call("~", dot$rhs), baseenv()), allowDotAsName = TRUE)
  inputs <- as.list(attr(layout, "variables"))[-1]
  roles <- attr(layout, "factors")
  terms <- lapply(seq_along(attr(layout, "order")), function(j) {
    list(inputs = inputs[unname(which(roles[, j] > 0))])
  })
  removed <- if (length(terms)) inputs[rowSums(roles) == 0] else inputs
  special <- vapply(terms, special_of, "")
  clusters <- terms[special == "cluster"]
  if (length(clusters) > 1) refuse("A formula can have only one cluster() term.")
  c(
    index_terms(splice_runs(terms[special == ""], dot$runs)),
    list(
      strata = do.call(c, lapply(terms[special == "strata"], special_arguments)),
      cluster = if (length(clusters)) special_arguments(clusters[[1]])[[1]],
      removed = removed[!vapply(removed, label_of, "") %in% names(dot$runs)]
    )
  )
}

refuse_unsupported <- function(rhs) {
  called <- functions_in(rhs)
  kinds <- sub("^frailty\\..*", "frailty", called)
  for (i in which(kinds %in% names(unsupported_terms))) {
    refuse(called[i], "() terms are not supported. ", unsupported_terms[[kinds[i]]])
  }
}

special_of <- function(term) {
  found <- intersect(unlist(lapply(term$inputs, functions_in)), c("strata", "cluster"))
  if (length(found) == 0) {
    return("")
  }
  if (length(term$inputs) > 1 || function_name(term$inputs[[1]]) != found[1]) {
    refuse(found[1], "() must be a term of its own, outside any interaction or function.")
  }
  found[1]
}

special_arguments <- function(term) {
  arguments <- as.list(term$inputs[[1]])[-1]
  if ("na.group" %in% names(arguments)) refuse("For strata(na.group = ), use strata(addNA(x)).")
  arguments <- arguments[!rlang::names2(arguments) %in% c("shortlabel", "sep")]
  if (length(arguments) == 0) refuse(label_of(term$inputs[[1]]), " needs a variable.")
  stats::setNames(arguments, vapply(arguments, label_of, ""))
}

special_columns <- function(rhs) {
  is_special <- function(expr) function_name(expr) %in% c("strata", "cluster")
  unlist(lapply(Filter(is_special, parts_of(rhs)), columns_named))
}

# terms() takes time and memory of the square of the number of variables. So where `.` is only
# added, each run of columns that the formula does not name passes through it as one placeholder.
expand_dot <- function(rhs, columns) {
  if (!"." %in% all.names(rhs)) {
    return(list(rhs = rhs))
  }
  if (length(columns) == 0) refuse("`.` in the formula needs `data` with columns for covariates.")
  if (!all(nzchar(columns))) refuse("`data` has a column with no name. Name it or drop it.")
  named <- columns %in% all.names(rhs)
  runs <- split(columns, cumsum(named | c(TRUE, utils::head(named, -1))))
  names(runs) <- vapply(runs, `[`, "", 1)
  added <- replace_dot(rhs, names(runs), c("+", "-", "("))
  if (!"." %in% all.names(added)) {
    return(list(rhs = added, runs = runs[lengths(runs) > 1]))
  }
  list(rhs = replace_dot(rhs, columns, c("+", "-", "(", "*", ":", "^", "/", "%in%")))
}

replace_dot <- function(expr, columns, operators) {
  if (identical(expr, quote(.))) {
    return(call("(", join_with("+", lapply(columns, as.name))))
  }
  if (function_name(expr) %in% operators) {
    expr[-1] <- lapply(as.list(expr)[-1], replace_dot, columns, operators)
  }
  expr
}

splice_runs <- function(terms, runs) {
  spliced <- lapply(terms, function(term) {
    run <- runs[[label_of(term$inputs[[1]])]]
    if (is.null(run)) {
      return(list(term))
    }
    lapply(run, function(name) list(inputs = list(as.name(name))))
  })
  do.call(c, spliced)
}

index_terms <- function(terms) {
  expressions <- do.call(c, lapply(terms, `[[`, "inputs"))
  labels <- vapply(expressions, label_of, "")
  inputs <- stats::setNames(as.list(expressions), labels)[!duplicated(expressions)]
  owner <- rep(seq_along(terms), vapply(terms, function(term) length(term$inputs), 0L))
  # A column may be named "log(age)" beside the call log(age).
  keys <- paste(vapply(expressions, is.call, NA), labels)
  positions <- split(match(keys, unique(keys)), owner)
  names(inputs) <- make.unique(as.character(names(inputs)))
  terms <- lapply(positions, function(used) list(inputs = used))
  names(terms) <- vapply(split(names(inputs)[unlist(positions)], owner), paste, "", collapse = ":")
  list(inputs = inputs, terms = terms)
}

# The formula with `.` written out.
write_formula <- function(blueprint, env) {
  terms <- lapply(blueprint$terms, function(term) join_with(":", blueprint$typed[term$inputs]))
  if (length(blueprint$strata_typed)) {
    terms <- c(terms, as.call(c(quote(strata), unname(blueprint$strata_typed))))
  }
  if (blueprint$cluster_in_formula) terms <- c(terms, call("cluster", blueprint$cluster))
  rhs <- if (length(terms)) join_with("+", terms) else 1
  stats::as.formula(call("~", blueprint$response, rhs), env)
}

join_with <- function(operator, expressions) {
  Reduce(function(left, right) call(operator, left, right), expressions)
}

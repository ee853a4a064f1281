# Pairs of patients who differ in one variable and are typical in the others. A variable's effect
# is read from such a pair, because the columns of ns(age, 3) or age:sex cannot change one by one.

# The pairs take memory of the square of this.
max_typical_variables <- 200

# For each variable, its `typical` value and the values to compare, the reference first. NULL if
# each column of the design is one variable or level, or if some variable has no such values.
learn_typical <- function(blueprint, variables, rows) {
  uses <- blueprint$inputs$uses[seq_along(blueprint$typed)]
  used <- unique(as.character(unlist(uses)))
  is_plain <- length(blueprint$description$columns) == 0 && !anyDuplicated(unlist(uses))
  if (is_plain || length(used) > max_typical_variables) {
    return(NULL)
  }
  typical <- Map(function(value, name) {
    in_factor <- vapply(uses[names(blueprint$levels)], function(each) name %in% each, NA)
    if (is.atomic(value) && is.null(dim(value))) {
      typical_values(take_rows(value, rows), max(2, lengths(blueprint$levels[in_factor])))
    }
  }, variables[used], used)
  if (!any(vapply(typical, is.null, NA))) typical
}

# Text with more values than its factor has levels may identify patients, so it is not kept.
typical_values <- function(value, n_levels) {
  sorted <- unname(sort(value, method = "radix"))
  distinct <- unique(sorted)
  if (length(distinct) <= n_levels) {
    commonest <- which.max(tabulate(match(sorted, distinct)))
    return(list(typical = distinct[commonest], compared = distinct))
  }
  if (is_category(value)) {
    return(NULL)
  }
  at <- function(share) sorted[pmax(1, ceiling(share * length(sorted)))]
  compared <- at(c(0.25, 0.75))
  list(typical = at(0.5), compared = if (anyDuplicated(compared)) at(0:1) else compared)
}

# The `labels` of each contrast, and a `design` with its two rows: the value, then the reference.
typical_contrasts <- function(fit) {
  typical <- fit$blueprint$typical
  compared <- lapply(typical, `[[`, "compared")
  variable <- rep(names(typical), pmax(lengths(compared) - 1, 0))
  if (length(variable) == 0 || length(fit$blueprint$inputs$unrepeatable)) {
    return(NULL)
  }
  pairs <- lapply(compared, function(values) {
    others <- seq_along(values)[-1]
    values[c(rbind(others, rep(1, length(others))))]
  })
  patients <- Map(function(values, pair, name) {
    replace(rep(values$typical, 2 * length(variable)), rep(variable == name, each = 2), pair)
  }, typical, pairs, names(typical))
  shown <- function(pair) vapply(seq_along(pair), function(i) format(pair[i], digits = 4), "")
  text <- matrix(unlist(lapply(pairs[unique(variable)], shown)), 2)
  design <- new_design(fit, list2DF(patients))
  if (all(design$complete)) {
    list(labels = data.frame(variable, value = text[1, ], reference = text[2, ]), design = design)
  }
}

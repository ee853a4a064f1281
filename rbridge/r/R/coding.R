# From inputs to the design matrix. It equals model.matrix() with treatment contrasts and no
# intercept, but is filled in place, keeps names as typed, and accepts a factor with one level.

max_interaction_columns <- 1000

is_category <- function(value) {
  is.factor(value) || is.character(value)
}

# `plan` lists, for each column, the inputs that it multiplies and which level or column of each.
learn_coding <- function(terms, values) {
  categories <- vapply(values, is_category, NA)
  levels <- vector("list", length(values))
  levels[categories] <- Map(learn_levels, values[categories], names(values)[categories])
  by_term <- Map(function(term, label) {
    parts <- Map(
      input_parts, names(values)[term$inputs], values[term$inputs], levels[term$inputs], term$full
    )
    term_plan(parts, term$inputs, label)
  }, terms, names(terms))
  gather <- function(field) do.call(c, lapply(unname(by_term), `[[`, field))
  list(
    plan = gather("plan"),
    levels = stats::setNames(levels, names(values))[categories],
    columns = make.unique(as.character(gather("names")))
  )
}

input_parts <- function(label, value, levels, full) {
  if (!is.null(levels)) {
    index <- if (full) seq_along(levels) else seq_along(levels)[-1]
    return(list(index = index, names = sprintf("%s=%s", label, levels[index])))
  }
  index <- seq_len(NCOL(value))
  suffixes <- if (length(index) == 1) "" else colnames(value) %||% index
  list(index = index, names = paste0(label, suffixes))
}

term_plan <- function(parts, inputs, label) {
  sizes <- vapply(parts, function(part) length(part$index), 0)
  if (length(parts) > 1 && prod(sizes) > max_interaction_columns) {
    refuse(
      "The interaction ", quoted(label), " needs ", format(prod(sizes), scientific = FALSE),
      " columns; the limit is ", max_interaction_columns, ". Merge levels, or leave it out: ",
      "the models find interactions by themselves."
    )
  }
  choices <- arrayInd(seq_len(prod(sizes)), sizes)
  pick <- function(field) lapply(seq_along(parts), function(j) parts[[j]][[field]][choices[, j]])
  index <- matrix(unlist(pick("index")), nrow(choices))
  list(
    plan = lapply(seq_len(nrow(index)), function(k) cbind(inputs, index[k, ], deparse.level = 0)),
    names = do.call(paste, c(pick("names"), sep = ":"))
  )
}

build_matrix <- function(blueprint, values, rows) {
  for (name in names(blueprint$levels)) {
    values[[name]] <- level_codes(values[[name]], blueprint$levels[[name]], name, rows)
  }
  indicated <- names(values) %in% setdiff(names(blueprint$levels), blueprint$coded)
  x <- matrix(0, length(rows), length(blueprint$plan))
  # An empty index would be built anew for each column.
  every_row <- seq_along(rows)
  for (k in seq_len(if (length(rows)) ncol(x) else 0)) {
    parts <- blueprint$plan[[k]]
    column <- 1
    for (j in seq_len(nrow(parts))) {
      value <- values[[parts[j, 1]]]
      if (is.matrix(value)) value <- value[, parts[j, 2]]
      if (length(rows) < length(value)) value <- value[rows]
      if (indicated[parts[j, 1]]) value <- value == parts[j, 2]
      column <- if (j == 1) value else as.double(column) * value
    }
    x[every_row, k] <- column
  }
  dimnames(x) <- list(NULL, blueprint$columns)
  x
}

level_codes <- function(value, levels, name, rows) {
  codes <- if (is.factor(value)) match(levels(value), levels)[value] else match(value, levels)
  if (anyNA(codes[rows])) known_values(as.character(value[rows]), levels, name)
  codes
}

# One label per row, such as "sex=male, site=2".
stratum_labels <- function(values, rows) {
  labelled <- Map(function(value, name) {
    sprintf("%s=%s", name, as.character(value[rows]))
  }, values, names(values))
  do.call(paste, c(unname(labelled), sep = ", "))
}

learn_strata <- function(values, rows) {
  sorted <- do.call(order, c(lapply(unname(values), `[`, rows), method = "radix"))
  unique(stratum_labels(values, rows)[sorted])
}

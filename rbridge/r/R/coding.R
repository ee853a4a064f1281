# From inputs to the design matrix. It is filled in place, keeps names as typed, and accepts a
# factor with one level. A factor alone has treatment contrasts, as in model.matrix(), and reaches
# Python as a category. In an interaction it has every level, so that none is special.

max_interaction_columns <- 1000

is_category <- function(value) {
  is.factor(value) || is.character(value)
}

# `plan` lists, for each column, the inputs that it multiplies and which level or column of each.
learn_coding <- function(terms, values, inputs, impute) {
  categories <- vapply(values, is_category, NA)
  levels <- vector("list", length(values))
  levels[categories] <- Map(learn_levels, values[categories], names(values)[categories])
  first <- vapply(terms, function(term) term$inputs[1], 0L)
  alone <- vapply(terms, function(term) length(term$inputs) == 1, NA)
  # A factor of one level needs no column, unless its gaps are to count.
  contrasted <- alone & lengths(levels)[first] > impute
  by_term <- Map(function(term, label, contrasted) {
    used <- term$inputs
    parts <- Map(input_parts, names(values)[used], values[used], levels[used], contrasted)
    term_plan(parts, used, label)
  }, terms, names(terms), contrasted)
  owner <- rep(seq_along(terms), vapply(by_term, function(term) length(term$plan), 0L))
  gather <- function(field) do.call(c, lapply(unname(by_term), `[[`, field))
  columns <- as.character(gather("names"))
  # Python finds a factor's indicators by their names, so those are the ones to keep.
  by_priority <- order(!contrasted[owner])
  columns[by_priority] <- make.unique(columns[by_priority])
  names(levels) <- names(values)
  factors <- first[contrasted & lengths(levels)[first] > 1]
  by_owner <- split(columns, factor(owner, seq_along(terms), names(terms)))
  list(
    plan = gather("plan"), levels = levels[categories], columns = columns, impute = impute,
    # As rbridge.covariates.covariates() takes it.
    description = c(
      list(
        levels = lapply(levels[factors], as.list),
        ordered = as.list(names(Filter(is.ordered, values[factors])))
      ),
      describe_computed(by_owner, inputs, first, alone, contrasted)
    )
  )
}

# The `columns` that make up each computed term, and the `sources` by which a setting may name a
# term. Each column of a matrix is a covariate of its own, as it would be in a data frame.
describe_computed <- function(columns, inputs, first, alone, contrasted) {
  uses <- inputs$uses[first]
  matrices <- names(Filter(is.matrix, inputs$prototypes))
  is_bare <- alone & vapply(inputs$expressions[first], is.name, NA)
  is_matrix <- alone & !contrasted & vapply(uses, function(used) any(used %in% matrices), NA)
  of_matrix <- rep(names(columns)[is_matrix], lengths(columns)[is_matrix])
  list(
    columns = lapply(columns[!contrasted & !is_bare & !is_matrix], as.list),
    sources = c(
      uses[alone & !is_bare & !is_matrix & lengths(uses) == 1],
      stats::setNames(as.list(of_matrix), unlist(columns[is_matrix]))
    )
  )
}

input_parts <- function(label, value, levels, contrasted) {
  if (!is.null(levels)) {
    index <- if (contrasted) seq_along(levels)[-1] else seq_along(levels)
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
    # A man's `age:sex=female` is 0 even if his age is missing.
    for (j in which(indicated[parts[, 1]] & anyNA(column))) {
      column[which(values[[parts[j, 1]]][rows] != parts[j, 2])] <- 0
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

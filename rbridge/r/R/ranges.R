# The training range of the variables inside computed terms, such as the `age` of ns(age, 3). Python
# keeps the range of a variable that is a term by itself, and decides what is far outside.

learn_ranges <- function(layout, inputs, variables, rows) {
  alone <- unlist(lapply(layout$terms, function(term) if (length(term$inputs) == 1) term$inputs))
  bare <- vapply(Filter(is.name, layout$inputs[alone]), as.character, "")
  used <- unique(as.character(unlist(inputs$uses[seq_along(layout$inputs)])))
  is_vector <- vapply(variables[bare], NCOL, 0) == 1
  values <- Filter(is.numeric, variables[setdiff(used, bare[is_vector])])
  if (length(values)) {
    x <- bind_numbers(values, rows)
    ranges <- call_python("pysurvq.data.ranges.ranges_of", x)
    list(variables = names(values), columns = colnames(x), values = ranges)
  }
}

warn_far_values <- function(variables, ranges, rows) {
  if (!is.null(ranges) && length(rows)) {
    call_python(
      "pysurvq.data.ranges.warn_far_values", bind_numbers(variables[ranges$variables], rows),
      as.list(ranges$columns), ranges$values
    )
  }
}

bind_numbers <- function(values, rows) {
  columns <- Map(function(value, name) {
    names <- input_parts(name, value, NULL, FALSE)$names
    matrix(as.double(take_rows(value, rows)), length(rows), dimnames = list(NULL, names))
  }, values, names(values))
  do.call(cbind, unname(columns))
}

# The training range of the variables inside computed terms, such as the `age` of ns(age, 3). Python
# keeps the range of a variable that is a term by itself, and decides what is far outside.

learn_ranges <- function(layout, inputs, variables, rows) {
  alone <- unlist(lapply(layout$terms, function(term) if (length(term$inputs) == 1) term$inputs))
  bare <- vapply(Filter(is.name, layout$inputs[alone]), as.character, "")
  used <- as.character(unlist(inputs$uses[seq_along(layout$inputs)]))
  is_numbers <- function(value) is.numeric(value) && !is.matrix(value)
  values <- Filter(is_numbers, variables[setdiff(used, bare)])
  if (length(values)) {
    ranges <- call_python("pysurvq.data.ranges.ranges_of", bind_numbers(values, rows))
    list(variables = names(values), values = ranges)
  }
}

warn_far_values <- function(variables, ranges, rows) {
  if (!is.null(ranges) && length(rows)) {
    call_python(
      "pysurvq.data.ranges.warn_far_values", bind_numbers(variables[ranges$variables], rows),
      as.list(ranges$variables), ranges$values
    )
  }
}

bind_numbers <- function(values, rows) {
  do.call(cbind, lapply(unname(values), function(value) as.double(take_rows(value, rows))))
}

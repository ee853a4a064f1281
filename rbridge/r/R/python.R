call_python <- function(.name, ...) {
  call_method(NULL, .name, ...)
}

call_method <- function(.object, .name, ...) {
  result <- run_python(.object, .name, list(...), convert = TRUE)
  from_python(reticulate::py_to_r(result))
}

python_attribute <- function(object, name) {
  call_python("builtins.getattr", object, name)
}

python_object <- function(.name, ...) {
  run_python(NULL, .name, list(...), convert = FALSE)
}

# Leaves out the arguments that are NULL, so that Python's defaults hold.
python_object_given <- function(.name, ...) {
  run_python(NULL, .name, drop_null(list(...)), convert = FALSE)
}

run_python <- function(owner, name, arguments, convert) {
  door <- python_door()
  named <- nzchar(rlang::names2(arguments))
  arguments <- lapply(arguments, to_python)
  reply <- reticulate::py_call(
    door, to_python(owner), name, unname(arguments[!named]), arguments[named], convert
  )
  status <- reticulate::py_to_r(reticulate::py_get_item(reply, 0L))
  for (text in status$messages) message(in_r_terms(text))
  for (text in status$warnings) caution(in_r_terms(text))
  if (!is.null(status$error)) refuse(in_r_terms(status$error))
  reticulate::py_get_item(reply, 1L)
}

to_python <- function(value) {
  if (inherits(value, "pysurvq_fit")) {
    python_model(value)
  } else if (is.data.frame(value)) {
    list2DF(lapply(value, function(column) if (is.factor(column)) column else plain(column)))
  } else if (is.list(value)) {
    lapply(value, to_python)
  } else if (is.atomic(value) && !is.null(value) && !is.raw(value)) {
    value <- plain(value)
    if (length(value) == 1 || is.character(value)) value else as.array(value)
  } else {
    value
  }
}

# reticulate would turn an integer NA into a large negative number, and a logical one into True.
plain <- function(value) {
  value <- undress(value)
  if (is.factor(value)) value <- as.character(value)
  if (is.character(value)) {
    return(enc2utf8(value))
  }
  if (!is.double(value) && anyNA(value)) storage.mode(value) <- "double"
  unclass(value)
}

from_python <- function(value) {
  if (is.list(value)) {
    switch(c(names(value), "")[1],
      `__table__` = list2DF(
        stats::setNames(lapply(value[[1]], from_python), unlist(value$names)), value$rows
      ),
      `__codes__` = from_codes(value[[1]], unlist(value$levels) %||% character(), value$factor),
      lapply(value, from_python)
    )
  } else if (is.atomic(value)) {
    if (length(dim(value)) == 1) dim(value) <- NULL
    if (is.double(value) && anyNA(value)) value[is.na(value)] <- NA
    value
  } else {
    value
  }
}

from_codes <- function(codes, levels, as_factor) {
  values <- levels[replace(as.vector(codes) + 1L, codes < 0, NA)]
  if (as_factor) factor(values, levels) else values
}

py_vector <- function(x) {
  if (is.null(x)) {
    return(NULL)
  }
  # Anything but numbers goes as it is, for Python to refuse by the argument's name.
  if (is.numeric(x)) as.array(as.double(undress(x))) else x
}

py_x <- function(design) {
  blueprint <- design$blueprint
  strata <- list()
  if (!is.null(design$strata)) strata[[strata_column(blueprint)]] <- as.integer(design$strata)
  python_object(
    "rbridge.covariates.covariates", design$x, as.list(blueprint$columns),
    lapply(blueprint$levels[blueprint$coded], as.list), strata, blueprint$description
  )
}

# `outcome` is a design, or any list with its `outcome_fields`.
py_y <- function(outcome) {
  cause <- outcome[["cause"]]
  python_object(
    "rbridge.covariates.outcome", py_vector(outcome$time),
    py_vector(if (is.null(cause)) outcome$event else as.integer(cause)),
    py_vector(outcome[["entry"]]), as.list(levels(cause))
  )
}

strata_column <- function(blueprint) {
  taken <- c(blueprint$columns, names(blueprint$description$levels))
  utils::tail(make.unique(c(taken, "strata")), 1)
}

draw_seed <- function() {
  sample.int(.Machine$integer.max, 1)
}

drop_null <- function(values) {
  Filter(Negate(is.null), values)
}

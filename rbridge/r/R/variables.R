# The variables that a formula reads: finding them, and holding new data to the kinds of training.

as_table <- function(data, name) {
  if (is.data.frame(data)) {
    return(data)
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    return(as.data.frame(data))
  }
  if (is.list(data) && rlang::is_named(data) && length(unique(vapply(data, NROW, 0))) == 1) {
    rows <- .set_row_names(NROW(data[[1]]))
    return(structure(data, class = "data.frame", row.names = rows))
  }
  refuse("`", name, "` must be a data frame, but is of class ", quoted(class(data)), ".")
}

pick_columns <- function(data, wanted, name) {
  present <- enc2utf8(rlang::names2(data))
  absent <- setdiff(wanted, present)
  if (length(absent)) {
    refuse(
      "`", name, "` lacks the column(s) ", quoted(absent), ", which the model uses. ",
      "Its columns are ", quoted(present), "."
    )
  }
  repeated <- intersect(present[duplicated(present)], wanted)
  if (length(repeated)) {
    refuse("`", name, "` has more than one column named ", quoted(repeated), ". Rename them.")
  }
  stats::setNames(lapply(.subset(data, match(wanted, present)), undress), wanted)
}

# As in any R model, a name is looked up in the data and then where the formula was written. Out
# there, it is a variable if it has a value per row, and otherwise a constant such as a cut-off.
find_variables <- function(expressions, data, env, n_rows) {
  symbols <- unique(unlist(lapply(expressions, symbols_in)))
  outside <- setdiff(symbols, names(data))
  values <- mget(as.character(outside), env, ifnotfound = list(NULL), inherits = TRUE)
  per_row <- vapply(values, function(value) has_rows(value, n_rows), NA)
  bare <- vapply(Filter(is.name, expressions), as.character, "")
  wanted <- setdiff(symbols, outside[per_row | !outside %in% bare])
  c(pick_columns(data, wanted, "data"), lapply(values[per_row], undress))
}

has_rows <- function(value, n_rows) {
  (is.atomic(value) || is.list(value)) && !is.null(value) && NROW(value) == n_rows
}

undress <- function(value) {
  if (!is.object(value)) {
    return(value)
  }
  if (inherits(value, "integer64")) {
    return(bit64::as.double.integer64(value))
  }
  if (inherits(value, "POSIXlt")) {
    return(as.POSIXct(value))
  }
  # SPSS marks codes such as 999 as missing without making them NA.
  if (inherits(value, "haven_labelled_spss")) haven::zap_missing(value) else value
}

# Taking every row makes no copy.
take_rows <- function(value, rows) {
  is_whole <- is.numeric(rows) && length(rows) == NROW(value) && isTRUE(rows[1] == 1) &&
    isFALSE(is.unsorted(rows, strictly = TRUE))
  if (is_whole) {
    return(value)
  }
  if (length(dim(value)) == 2) value[rows, , drop = FALSE] else value[rows]
}

kind_of <- function(value) {
  if (is.factor(value) || is.character(value)) {
    "text or a factor"
  } else if (inherits(value, "difftime")) {
    "a difftime"
  } else if (inherits(value, "Date")) {
    "a date"
  } else if (inherits(value, "POSIXt")) {
    "a date-time"
  } else if (is.list(value)) {
    "a list"
  } else if (NCOL(value) > 1) {
    paste("a matrix of", ncol(value), "columns")
  } else {
    "numeric"
  }
}

# No values, but the class, units and names. `as_typed` is for a factor that a function reads.
prototype_of <- function(value, as_typed) {
  if (is.factor(value) && !as_typed) {
    return(character())
  }
  prototype <- unname(take_rows(value, 0))
  if (is.matrix(value)) colnames(prototype) <- colnames(value)
  prototype
}

conform <- function(value, prototype, name) {
  if (is.logical(value) && !is.matrix(prototype) && all(is.na(value))) {
    return(prototype[rep(NA_integer_, length(value))])
  }
  if (is.matrix(value) && is.matrix(prototype)) value <- match_columns(value, prototype, name)
  if (kind_of(value) != kind_of(prototype)) {
    refuse(
      "Column ", quoted(name), " was ", kind_of(prototype), " in training, but is now ",
      kind_of(value), example_of(value), ". Convert it to match."
    )
  }
  if (is.factor(prototype)) {
    value <- known_values(as.character(value), levels(prototype), name)
    return(factor(value, levels(prototype), ordered = is.ordered(prototype), exclude = NULL))
  }
  if (inherits(prototype, "difftime")) units(value) <- units(prototype)
  value
}

match_columns <- function(value, prototype, name) {
  wanted <- colnames(prototype)
  present <- colnames(value)
  if (is.null(wanted) || is.null(present) || identical(wanted, present)) {
    return(value)
  }
  absent <- setdiff(wanted, present)
  repeated <- c(wanted[duplicated(wanted)], intersect(present[duplicated(present)], wanted))
  if (length(absent)) {
    refuse("The matrix ", quoted(name), " lacks the column(s) ", quoted(absent), ".")
  }
  if (length(repeated)) {
    refuse("The matrix ", quoted(name), " has more than one column named ", quoted(repeated), ".")
  }
  value[, match(wanted, present), drop = FALSE]
}

example_of <- function(value) {
  if (!is.atomic(value) || all(is.na(value))) {
    return("")
  }
  text <- as.character(utils::head(value[!is.na(value)], 1000))
  odd <- text[nzchar(text) & is.na(suppressWarnings(as.numeric(text)))]
  paste0(", with values such as ", quoted(c(odd, text)[1]))
}

known_values <- function(values, known, name) {
  unseen <- values[is.na(match(values, known)) & !is.na(values)]
  if (length(unseen)) {
    refuse(
      "Column ", quoted(name), " has the level ", quoted(unseen[1]),
      ", which was not seen in training. Recode it as one of ", quoted(known), ".",
      if (grepl("\\p{M}", paste(c(unseen[1], known), collapse = ""), perl = TRUE)) {
        " If it looks like one of them, its accents are stored differently."
      }
    )
  }
  values
}

# Python decides what is a category, so that both languages refuse the same columns.
learn_levels <- function(value, name) {
  declared <- is.factor(value)
  levels <- if (declared) levels(value)[tabulate(value, nlevels(value)) > 0] else unique(value)
  if (!declared) levels <- levels[!is.na(levels)]
  levels <- enc2utf8(as.vector(levels))
  if (!all(validUTF8(levels)) || !all(validEnc(as.character(unique(value))))) {
    refuse(
      "Column ", quoted(name), " has text in another encoding. Read the file again and name its ",
      "encoding, as in read.csv(file, fileEncoding = \"latin1\")."
    )
  }
  if (!declared) levels <- sort(levels, method = "radix")
  call_python(
    "pysurvq.data.categories.check_levels", name, as.list(levels),
    n_rows = length(value), declared = declared
  )
  levels
}

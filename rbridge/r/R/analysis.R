# Running an analysis in Python, and its result.

run_analysis <- function(name, class, study, arguments, settings) {
  result <- do.call(call_python, c("rbridge.explanation.run", name, arguments, drop_null(settings)))
  structure(
    result$table,
    class = c(paste0("pysurvq_", class), "pysurvq_analysis", "data.frame"),
    title = result$title,
    notes = c(in_r_terms(unlist(result$notes)), dropped_note(length(study$incomplete))),
    layout = list(
      by_level = unlist(result$by_level), unprinted = unlist(result$unprinted),
      all = names(result$table)
    )
  )
}

# Spreads a table with `each` rows per subject over the rows of `newdata`, with NA for the rest.
in_place <- function(result, study, n_rows, each = 1) {
  first <- (match(seq_len(n_rows), study$rows) - 1) * each
  result <- result[as.vector(outer(seq_len(each), first, `+`)), ]
  rownames(result) <- NULL
  result
}

#' The result of an analysis
#'
#' [quantile_importance()], [group_contrast()], [patient_profiles()], [width_terciles()],
#' [quantile_effects()], [residual_table()], [ipcw_scores()] and [project_events()] return a tidy
#' data frame. It prints with the notes that a reader needs, and a long one prints with a column per
#' quantile level. `summary()` and `as.data.frame()` give the whole table, and
#' [plot()][plot.pysurvq_analysis] draws it.
#'
#' @param x,object The result.
#' @param digits The number of significant digits to print.
#' @param ... Not used.
#' @return `print()` returns `x` invisibly. The others return a plain data frame.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- coxph(Surv(time, status) ~ age + sex, data = lung)
#' result <- patient_profiles(fit, lung[1:2, ])
#' result
#' summary(result)
#' @export
print.pysurvq_analysis <- function(x, digits = 3, ...) {
  if (!is.null(attr(x, "title"))) cat(attr(x, "title"), "\n\n", sep = "")
  table <- as.data.frame(x)
  layout <- attr(x, "layout")
  # A table whose columns the user has changed is printed as it stands.
  if (identical(layout$all, names(table))) {
    table <- by_level(table[setdiff(names(table), layout$unprinted)], layout$by_level)
  }
  table[] <- lapply(table, function(column) if (is.double(column)) round(column, 4) else column)
  print(table, digits = digits, row.names = FALSE)
  if (length(attr(x, "notes"))) cat("", strwrap(attr(x, "notes")), sep = "\n")
  invisible(x)
}

#' @rdname print.pysurvq_analysis
#' @export
summary.pysurvq_analysis <- function(object, ...) {
  as.data.frame(object)
}

#' @rdname print.pysurvq_analysis
#' @export
as.data.frame.pysurvq_analysis <- function(x, ...) {
  attributes(x)[c("title", "notes", "layout")] <- NULL
  structure(x, class = "data.frame")
}

# A table that the user has sorted stays long.
by_level <- function(table, columns) {
  taus <- unique(table[["tau"]])
  if (length(columns) == 0 || length(taus) < 2) {
    return(table)
  }
  keys <- table[utils::head(columns, -1)]
  first <- table$tau == taus[1]
  regular <- identical(table$tau, rep(taus, sum(first))) && identical(first, !duplicated(keys))
  if (!regular) {
    return(table)
  }
  cells <- matrix(table[[utils::tail(columns, 1)]], ncol = length(taus), byrow = TRUE)
  colnames(cells) <- paste0("tau=", taus)
  cbind(keys[first, , drop = FALSE], cells)
}

# What the analyses share: the rows that every model can use, and the result.

# `rows` are the positions in `newdata` of the rows of `data`. A model that cannot predict stays
# in `models`, for Python to report beside the others. `weights` and `cluster` are quosures.
new_study <- function(models, newdata, weights = rlang::quo(NULL), cluster = rlang::quo(NULL),
                      usable = TRUE) {
  if (nrow(newdata) == 0) refuse("`newdata` has no rows, so there is nothing to analyse.")
  weights <- check_weights(look_up(weights, "weights", newdata), nrow(newdata))
  cluster <- look_up(cluster, "cluster", newdata) %||% fitted_cluster(models, newdata)
  cluster <- check_cluster(cluster, nrow(newdata))
  offered <- which(counted_rows(weights, seq_len(nrow(newdata))) & usable)
  data <- take_rows(newdata, offered)
  complete <- lapply(models, function(fit) {
    tryCatch(predict_fit(fit, data)$complete, error = identity)
  })
  failed <- vapply(complete, inherits, NA, "error")
  if (all(failed)) refuse(conditionMessage(complete[[1]]))
  rows <- offered[Reduce(`&`, complete[!failed])]
  if (length(rows) == 0) refuse("No row of `newdata` has every covariate that the model needs.")
  list(
    models = models, working = models[!failed], data = take_rows(newdata, rows), rows = rows,
    incomplete = setdiff(offered, rows), weights = py_vector(weights[rows]),
    cluster = if (length(cluster)) py_vector(match(cluster, unique(stats::na.omit(cluster)))[rows])
  )
}

one_fit <- function(fit) {
  if (!inherits(fit, "pysurvq_fit") && !baselines()$is_baseline(fit)) {
    refuse("`fit` must be one fit from cnq(), nsotree(), coxph(), survreg() or crq().")
  }
  name_fits(fit)
}

# An argument that may name columns of `newdata`, as `weights` does in coxph().
look_up <- function(quosure, name, newdata) {
  tryCatch(
    eval(rlang::quo_get_expr(quosure), newdata, rlang::quo_get_env(quosure)),
    error = function(error) refuse("Cannot compute `", name, "`: ", conditionMessage(error), ".")
  )
}

study_outcome <- function(study, outcome) {
  kept <- rep(TRUE, nrow(study$data))
  if (rlang::quo_is_null(outcome)) {
    return(shared_outcome(study$working, study$data, kept))
  }
  read_outcome(rlang::quo_get_expr(outcome), rlang::quo_get_env(outcome), study$data, kept)
}

fit_variables <- function(fit, data) {
  if (inherits(fit, "pysurvq_fit")) {
    return(names(fit$blueprint$inputs$prototypes))
  }
  intersect(all.vars(stats::delete.response(fit$terms)), names(data))
}

fit_time <- function(times, fit) {
  as_time(times, if (inherits(fit, "pysurvq_fit")) fit)
}

check_variables <- function(wanted, name, study) {
  used <- unique(unlist(lapply(study$working, fit_variables, study$data)))
  if (length(used) == 0) refuse("The model has no covariates.")
  if (!is.null(wanted) && (!is.character(wanted) || !all(wanted %in% used))) {
    refuse("`", name, "` must name, in quotes, variables that the model uses: ", quoted(used), ".")
  }
  used
}

row_numbers <- function(study, names = "row") {
  list2DF(stats::setNames(rep(list(seq_len(nrow(study$data))), length(names)), names))
}

# The models as Python sees them. `rebuild` turns the columns of Python's `X` into a data frame.
python_models <- function(study, rebuild = function(columns) study$data) {
  lapply(study$models, function(fit) {
    predict <- function(columns) {
      columns <- lapply(reticulate::py_to_r(columns), function(values) as.vector(unlist(values)))
      tryCatch(predict_all(fit, rebuild(columns)), error = conditionMessage)
    }
    python_object("rbridge.explanation.PredictedInR", predict)
  })
}

predict_all <- function(fit, data) {
  predicted <- predict_fit(fit, data)
  if (!all(predicted$complete)) {
    refuse("A term of the formula is missing or undefined for some of the values tried.")
  }
  predicted$distribution
}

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

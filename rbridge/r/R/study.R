# What the analyses share: the rows that every model can use, with their outcome and weights.

# `rows` are the positions in `newdata` of the rows of `data`. A model that cannot read those rows
# stays in `models`, for Python to report beside the others. `weights` and `cluster` are quosures.
new_study <- function(models, newdata, weights = rlang::quo(NULL), cluster = rlang::quo(NULL),
                      usable = TRUE, weight_type = NULL) {
  if (nrow(newdata) == 0) refuse("`newdata` has no rows, so there is nothing to analyse.")
  newdata <- with_positions(newdata, models)
  weights <- check_weights(look_up(weights, "weights", newdata), nrow(newdata))
  cluster <- look_up(cluster, "cluster", newdata) %||% fitted_cluster(models, newdata)
  cluster <- check_cluster(cluster, nrow(newdata))
  offered <- which(counted_rows(weights, seq_len(nrow(newdata))) & usable)
  data <- take_rows(newdata, offered)
  complete <- lapply(models, function(fit) tryCatch(complete_for_fit(fit, data), error = identity))
  failed <- vapply(complete, inherits, NA, "error")
  if (all(failed)) refuse(conditionMessage(complete[[1]]))
  rows <- offered[Reduce(`&`, complete[!failed])]
  if (length(rows) == 0) refuse("No row of `newdata` has every covariate that the model needs.")
  list(
    models = models, working = models[!failed], data = take_rows(newdata, rows), rows = rows,
    incomplete = setdiff(offered, rows), weights = py_vector(weights[rows]),
    weight_type = weight_type,
    cluster = if (length(cluster)) py_vector(match(cluster, unique(stats::na.omit(cluster)))[rows])
  )
}

# The arguments by which Python's analyses take a study's weights and subjects.
study_weights <- function(study) {
  list(sample_weight = study$weights, groups = study$cluster, weight_type = study$weight_type)
}

one_fit <- function(fit) {
  if (!is_fit(fit)) refuse("`fit` must be one fit, such as from cnq(), nsotree() or coxph().")
  name_fits(fit)
}

# An argument that may name columns of `newdata`, as `weights` does in coxph().
look_up <- function(quosure, name, newdata) {
  tryCatch(
    eval(rlang::quo_get_expr(quosure), newdata, rlang::quo_get_env(quosure)),
    error = function(error) refuse("Cannot compute `", name, "`: ", conditionMessage(error), ".")
  )
}

# One value, or one for each row of `newdata`, cut to the rows of the study.
per_row <- function(values, name, study, newdata) {
  if (!is.null(values) && !(is.atomic(values) && length(values) %in% c(1, nrow(newdata)))) {
    refuse("`", name, "` must have one value for each of the ", nrow(newdata), " rows.")
  }
  if (length(values) > 1) values[study$rows] else values
}

study_outcome <- function(study, outcome) {
  if (rlang::quo_is_null(outcome)) {
    return(shared_outcome(study$working, study$data))
  }
  observed <- read_outcome(
    rlang::quo_get_expr(outcome), rlang::quo_get_env(outcome), study$data,
    status_coding(study$working)
  )
  align_causes(study$working, study$data, observed)
}

study_cause <- function(cause, study, observed = NULL) {
  causes <- if (is.null(observed)) fit_causes(study$working[[1]]) else levels(observed$cause)[-1]
  cause_label(cause, causes)
}

# What the censoring weights may depend on: a data frame, or the name of Python's choice.
study_censoring <- function(censoring, study) {
  censoring <- censoring %||% "covariates"
  if (rlang::is_formula(censoring, lhs = FALSE)) {
    names <- all.vars(censoring)
    if (length(absent <- setdiff(names, names(study$data)))) {
      refuse("`censoring` names ", quoted(absent), ", which `newdata` lacks.")
    }
    if (length(names) == 0) {
      return("kaplan-meier")
    }
  } else if (identical(censoring, "covariates")) {
    names <- study_variables(study)
  } else {
    return(censoring)
  }
  plain_table(study$data[names]) %||% censoring
}

# Variables of any class as a table of numbers and factors, or NULL if there are none.
plain_table <- function(variables) {
  columns <- unlist(lapply(variables, plain_columns), recursive = FALSE)
  if (length(columns)) list2DF(stats::setNames(columns, seq_along(columns)))
}

plain_columns <- function(variable) {
  if (NCOL(variable) > 1) {
    unlist(lapply(as.data.frame(unclass(variable)), plain_columns), recursive = FALSE)
  } else if (is_category(variable)) {
    list(factor(variable))
  } else {
    list(as.double(unclass(undress(variable))))
  }
}

study_variables <- function(study) {
  unique(unlist(lapply(study$working, fit_variables, study$data)))
}

fit_variables <- function(fit, data) {
  if (inherits(fit, "pysurvq_fit")) {
    return(names(fit$blueprint$inputs$prototypes))
  }
  intersect(peer_of(fit)$variables, names(data))
}

fit_time <- function(times, fit) {
  as_time(times, if (inherits(fit, "pysurvq_fit")) fit)
}

check_variables <- function(wanted, name, study) {
  used <- study_variables(study)
  if (length(used) == 0) refuse("The model has no covariates.")
  if (!is.null(wanted) && (!is.character(wanted) || !all(wanted %in% used))) {
    refuse("`", name, "` must name, in quotes, variables that the model uses: ", quoted(used), ".")
  }
  used
}

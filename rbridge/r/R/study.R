# What the analyses share: the rows that every model can use, and the models as Python sees them.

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
  kept <- rep(TRUE, nrow(study$data))
  if (rlang::quo_is_null(outcome)) {
    return(shared_outcome(study$working, study$data, kept))
  }
  expr <- rlang::quo_get_expr(outcome)
  coding <- status_coding(study$working, expr)
  observed <- read_outcome(expr, rlang::quo_get_env(outcome), study$data, kept, coding = coding)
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
  columns <- unlist(lapply(study$data[names], plain_columns), recursive = FALSE)
  if (length(columns)) list2DF(stats::setNames(columns, seq_along(columns))) else censoring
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
  peer_variables(fit, data)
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

row_numbers <- function(study, names = "row") {
  list2DF(stats::setNames(rep(list(seq_len(nrow(study$data))), length(names)), names))
}

# `rebuild` turns the columns of Python's `X` into a data frame.
python_models <- function(study, rebuild = function(columns) study$data) {
  lapply(study$models, function(fit) {
    python_object("rbridge.explanation.PredictedInR", predictor(fit, rebuild))
  })
}

# Python's `X` and model, for averaging over rows while `variable` takes `values`, or is set by
# `changed`. Our own models go over whole, so that Python can inspect and refit them.
python_averaging <- function(study, variable, values, changed = NULL) {
  fit <- study$models[[1]]
  rebuild <- function(columns) {
    data <- take_rows(study$data, columns[[1]])
    if (is.null(changed)) data else replace(data, variable, list(changed(columns[[2]])))
  }
  model <- if (inherits(fit, "pysurvq_fit")) {
    python_object("rbridge.explanation.coded_in_r", fit, callback(function(columns) {
      py_x(all_complete(new_design(fit, rebuild(columns))))
    }))
  } else {
    shrinks <- if (!is.null(changed)) peer_shrinks(fit, variable)
    python_object(
      "rbridge.explanation.PredictedInR", predictor(fit, rebuild), if (!anyNA(shrinks)) shrinks
    )
  }
  x <- list(seq_along(values), values)
  list(model, list2DF(stats::setNames(x, c(paste("row of", variable), variable))), variable)
}

predictor <- function(fit, rebuild) {
  callback(function(columns) all_complete(predict_fit(fit, rebuild(columns)))$distribution)
}

all_complete <- function(result) {
  if (!all(result$complete)) {
    refuse("A term of the formula is missing or undefined for some of the values tried.")
  }
  result
}

# A function of the columns of `X`, for Python to call many times. An error goes back as text, and
# each warning is given once.
callback <- function(compute) {
  warned <- character()
  once <- function(warning) {
    if (conditionMessage(warning) %in% warned) invokeRestart("muffleWarning")
    warned <<- c(warned, conditionMessage(warning))
  }
  as_column <- function(values) {
    if (is.list(values)) values[lengths(values) == 0] <- NA
    as.vector(unlist(values))
  }
  function(columns) {
    columns <- lapply(reticulate::py_to_r(columns), as_column)
    tryCatch(withCallingHandlers(compute(columns), warning = once), error = conditionMessage)
  }
}

# The settings that a contrast and an effect share.
averaging_settings <- function(study, taus, horizon, cause, given, refit) {
  fit <- study$models[[1]]
  if (!rlang::is_bool(refit)) refuse("`refit` must be TRUE or FALSE.")
  c(study_weights(study), list(
    taus = py_vector(taus), horizon = fit_time(horizon, fit), cause = study_cause(cause, study),
    given = fit_time(given, fit), refit = refit, y = if (refit) refit_outcome(fit, study)
  ))
}

refit_outcome <- function(fit, study) {
  if (!inherits(fit, "pysurvq_fit")) refuse("`refit` needs a fit from cnq() or nsotree().")
  for (name in c("weights", "cluster")) {
    if (!is.null(fit$call[[name]]) && is.null(study[[name]])) {
      refuse("The model was fitted with `", name, "`, so `refit` needs them too.")
    }
  }
  py_y(new_design(fit, study$data, outcome = TRUE))
}

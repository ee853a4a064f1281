# A study's models as Python sees them: it holds row numbers, and calls R back to predict.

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

# One model's job for each split of a comparison: to run in Python, or already run in R.
# In place of a job, text says why there is none.

# `kept` marks the rows of the models' data that `plan` splits.
model_jobs <- function(models, kept, plan) {
  splits <- call_python("rbridge.evaluation.describe_plan", plan)$splits
  lapply(models, function(model) {
    model$data <- take_rows(model$data, which(kept))
    jobs_for <- if (model$kind %in% fitted_in_r) r_jobs else python_jobs
    tryCatch(
      jobs_for(model, splits, plan),
      error = function(error) rep(list(conditionMessage(error)), length(splits))
    )
  })
}

python_jobs <- function(model, splits, plan) {
  design <- model_design(model)
  estimator <- python_estimator(model, design)
  whole <- py_x(design)
  lapply(seq_along(splits), function(k) {
    relearnt <- relearn(design, splits[[k]]$train)
    call_method(plan, "job", estimator, k - 1, if (is.null(relearnt)) whole else py_x(relearnt))
  })
}

# The design of a model's one-sided formula. The outcome is the comparison's, so any will do here.
model_design <- function(model) {
  outcome <- call("Surv", call("rep", 1, nrow(model$data)))
  both <- stats::as.formula(call("~", outcome, model$formula[[2]]), environment(model$formula))
  build_design(both, model$data, na_action = stats::na.omit, impute = imputes(model$settings))
}

python_estimator <- function(model, design = NULL) {
  if (model$kind %in% names(own_models)) {
    estimator <- new_estimator(own_models[[model$kind]], model$settings, design)
    # Without a seed of its own, a model gets the comparison's.
    return(call_method(estimator, "set_params", random_state = model$settings[["random_state"]]))
  }
  if (!is.null(design$strata)) {
    refuse(model$kind, " does not take strata() terms. Give it a formula without them.")
  }
  if (model$kind == "finegray") {
    return(do.call(python_object, c("rbridge.FineGray", model$settings)))
  }
  libraries <- paste(.libPaths(), collapse = .Platform$path.sep)
  do.call(python_object, c("rbridge.CRQ", model$settings, r_libs = libraries))
}

# The design of all rows with the knots and centres that `train` alone gives, or NULL if the formula
# learns none. Factors keep the levels of all rows, so that a rare one does not fail a split.
relearn <- function(design, train) {
  typed <- design$blueprint$typed
  typed <- typed[vapply(typed, is.call, NA) & !names(typed) %in% names(design$blueprint$levels)]
  variables <- as.list(take_rows(design$data, train))
  learnt <- learn_inputs(typed, variables, environment(design$formula), length(train))$expressions
  if (all(mapply(identical, learnt, design$blueprint$inputs$expressions[names(typed)]))) {
    return(NULL)
  }
  design$blueprint$inputs$expressions[names(typed)] <- learnt
  new_design(design, design$data)
}

r_jobs <- function(model, splits, plan) {
  has_gaps <- imputes(model$settings) && !all(complete_for(model$formula, model$data))
  design <- if (has_gaps) model_design(model)
  if (!has_gaps) model <- with_all_levels(model)
  lapply(seq_along(splits), function(k) {
    split <- splits[[k]]
    training <- run_python(plan, "training", list(k - 1), convert = FALSE)
    columns <- call_python("rbridge.peer_jobs.outcome_columns", training, model$kind)
    run <- baselines()$capture_conditions(function() {
      if (has_gaps) model <- with_imputed(model, design, split$train)
      train <- take_rows(model$data, split$train)
      started <- proc.time()[["elapsed"]]
      fits <- lapply(columns$events, fit_peer, model, train, columns)
      seconds <- proc.time()[["elapsed"]] - started
      test <- take_rows(model$data, split$test)
      parts <- lapply(fits, function(fit) baseline_peer(fit, with_error = FALSE)$predict(test))
      list(parts = parts, seconds = seconds)
    })
    run$error %||% python_object(
      "rbridge.evaluation.fitted_job",
      python_object("rbridge.peer_jobs.combine", run$value$parts, training),
      run$value$seconds, as.list(run$warnings)
    )
  })
}

# coxph or survreg, fitted to the rows `train` with one cause's `event`.
fit_peer <- function(event, model, train, columns) {
  added <- utils::tail(make.unique(c(names(train), "outcome", "weights")), 2)
  train[[added[1]]] <- as_surv(list(time = columns$time, event = event, entry = columns$entry))
  train[[added[2]]] <- columns$weights
  formula <- call("~", as.name(added[1]), model$formula[[2]])
  arguments <- c(
    list(stats::as.formula(formula, environment(model$formula)), data = quote(train), x = TRUE),
    if (!is.null(columns$weights)) list(weights = as.name(added[2]), robust = FALSE),
    model$settings[names(model$settings) != "missing"]
  )
  do.call(getExportedValue("survival", model$kind), arguments)
}

# The model as a regression on its coded columns, imputed as the rows `train` teach.
with_imputed <- function(model, design, train) {
  design <- relearn(design, train) %||% design
  model$data <- list2DF(nrow = nrow(model$data))
  model$data$stratum <- design$strata
  design$strata <- NULL
  model$data$x <- call_python("rbridge.peer_jobs.imputed", py_x(design), py_vector(train))
  model$formula[[2]] <- if (is.null(model$data$stratum)) quote(x) else quote(x + strata(stratum))
  model
}

# Makes a column of each factor that the formula computes, such as factor(stage), and of text. A
# level that a training set lacks then has no effect, where it would otherwise fail the split.
with_all_levels <- function(model) {
  data <- model$data
  as_column <- function(expr, value) {
    name <- utils::tail(make.unique(c(names(data), make.names(label_of(expr)))), 1)
    data[[name]] <<- value
    as.name(name)
  }
  replace_factors <- function(expr) {
    if (function_name(expr) %in% c("+", "-", "*", ":", "^", "/", "%in%", "(")) {
      expr[-1] <- lapply(as.list(expr)[-1], replace_factors)
    } else if (function_name(expr) != "strata") {
      value <- quietly(expr, list2env(data, parent = environment(model$formula)))
      if (is_category(value)) {
        value <- factor(value)
        # coxph takes a constant number, but no factor of one level.
        expr <- as_column(expr, if (nlevels(value) > 1) value else as.double(value))
      } else if (is.name(expr) && grepl("^[(].*[)]$", expr)) {
        # A model frame would take a column named (weights) for the weights.
        expr <- as_column(expr, value)
      }
    }
    expr
  }
  model$formula[[2]] <- replace_factors(model$formula[[2]])
  model$data <- data
  model
}

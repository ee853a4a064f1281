# One model's job for each split of a comparison: to run in Python, or already run in R.
# In place of a job, text says why there is none.

python_jobs <- function(model, outcome, splits, plan) {
  tryCatch(
    {
      design <- model_design(model$formula, model$data)
      estimator <- python_estimator(model, design)
      whole <- py_x(design)
      lapply(seq_along(splits), function(k) {
        relearnt <- relearn(design, splits[[k]]$train)
        call_method(plan, "job", estimator, k - 1, if (is.null(relearnt)) whole else py_x(relearnt))
      })
    },
    error = function(error) rep(list(conditionMessage(error)), length(splits))
  )
}

# The design of a one-sided formula. The outcome is the comparison's, so any will do here.
model_design <- function(formula, data) {
  outcome <- call("Surv", call("rep", 1, nrow(data)))
  both <- stats::as.formula(call("~", outcome, formula[[2]]), environment(formula))
  build_design(both, data, na_action = stats::na.omit)
}

python_estimator <- function(model, design = NULL) {
  if (model$kind == "crq") {
    if (!is.null(design$strata)) {
      refuse("crq does not take strata() terms. Give it a formula with an ordinary covariate.")
    }
    libraries <- paste(.libPaths(), collapse = .Platform$path.sep)
    return(do.call(python_object, c("rbridge.CRQ", model$settings, r_libs = libraries)))
  }
  estimator <- new_estimator(own_models[[model$kind]], model$settings, design)
  # Without a seed of its own, a model gets the comparison's.
  call_method(estimator, "set_params", random_state = model$settings[["random_state"]])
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

r_jobs <- function(model, outcome, splits, plan) {
  model <- with_all_levels(model)
  data <- model$data
  added <- utils::tail(make.unique(c(names(data), "outcome", "weights")), 2)
  data[[added[1]]] <- survival::Surv(outcome$time, outcome$event)
  data[[added[2]]] <- outcome$weights
  formula <- call("~", as.name(added[1]), model$formula[[2]])
  arguments <- c(
    list(stats::as.formula(formula, environment(model$formula)), data = quote(train), x = TRUE),
    if (!is.null(outcome$weights)) list(weights = as.name(added[2]), robust = FALSE),
    model$settings
  )
  fit_split <- function(train, test) {
    started <- proc.time()[["elapsed"]]
    fit <- do.call(getExportedValue("survival", model$kind), arguments)
    list(seconds = proc.time()[["elapsed"]] - started, reading = baselines()$read_fit(fit, test))
  }
  lapply(splits, function(split) {
    run <- baselines()$capture_conditions(
      fit_split, take_rows(data, split$train), take_rows(data, split$test)
    )
    if (!is.null(run$error)) {
      return(run$error)
    }
    python_object(
      "rbridge.evaluation.fitted_job", run$value$reading, run$value$seconds, as.list(run$warnings)
    )
  })
}

# Makes a column of each factor that the formula computes, such as factor(stage), and of text. A
# level that a training set lacks then has no effect, where it would otherwise fail the split.
with_all_levels <- function(model) {
  data <- model$data
  replace_factors <- function(expr) {
    if (function_name(expr) %in% c("+", "-", "*", ":", "^", "/", "%in%", "(")) {
      expr[-1] <- lapply(as.list(expr)[-1], replace_factors)
    } else if (function_name(expr) != "strata") {
      value <- quietly(expr, list2env(data, parent = environment(model$formula)))
      if (is_category(value)) {
        name <- utils::tail(make.unique(c(names(data), make.names(label_of(expr)))), 1)
        value <- factor(value)
        # coxph takes a constant number, but no factor of one level.
        data[[name]] <<- if (nlevels(value) > 1) value else as.double(value)
        expr <- as.name(name)
      }
    }
    expr
  }
  model$formula[[2]] <- replace_factors(model$formula[[2]])
  model$data <- data
  model
}

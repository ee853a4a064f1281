# The R package's use of inst/baselines.R, the one source that it shares with rpy2.

baselines <- function() {
  if (is.null(session$baselines)) {
    functions <- new.env(parent = baseenv())
    sys.source(system.file("baselines.R", package = "pysurvq", mustWork = TRUE), functions)
    session$baselines <- functions
  }
  session$baselines
}

# A coxph, crq or survreg fit as a peer: see peer_of().
baseline_peer <- function(fit, with_error = TRUE) {
  read <- baselines()$read_fit(fit, with_error)
  model <- python_object("rbridge.readings.read_model", read$model)
  training <- read$model$training
  list(
    variables = read$variables,
    response = baselines()$response_of(fit$terms)$call, env = environment(fit$terms),
    training = training,
    complete = function(newdata) {
      complete_for(fit$terms, newdata, max(2, min(nrow(newdata), length(training$time))))
    },
    predict = function(newdata, times) {
      run_python(model, "distribution", list(baselines()$read_rows(read, newdata)), FALSE)
    }
  )
}

# Which rows have every value that the right side of `formula` needs.
complete_for <- function(formula, data, n_training = nrow(data)) {
  covariates <- baselines()$covariate_terms(formula)
  complete_rows(baselines()$covariate_frame(covariates, data, n_training), nrow(data))
}

dropped_note <- function(n_dropped) {
  if (n_dropped > 0) {
    paste(n_dropped, "row(s) with a missing covariate were dropped for every model.")
  }
}

# What another package's fit keeps of its call: its formula, and the outcome that it was fitted to.

# The frame from which the user called this package, where the names in a fit's call may live.
user_frame <- function() {
  is_ours <- function(n) identical(environment(sys.function(n)), environment(user_frame))
  sys.frame(sys.parents()[Position(is_ours, seq_len(sys.nframe()))])
}

with_named_call <- function(fit) {
  if (inherits(fit, "ranger")) fit$call <- match.call(ranger::ranger, fit$call)
  fit
}

# The `formula`, its `env`, the `training` outcome and the times of its `steps`, as far as known.
origin_of <- function(fit) {
  stored <- list(fit[["terms"]], fit[["all.formulae"]][[1]], fit[["formula"]])
  first_formula <- function(found) Find(function(each) rlang::is_formula(each, lhs = TRUE), found)
  formula <- first_formula(c(stored, quietly(fit$call[["formula"]], user_frame())))
  env <- environment(formula) %||% user_frame()
  if (!is.null(formula)) environment(formula) <- env
  kept <- kept_outcome(fit)
  event_times <- function(outcome) outcome$time[outcome$event > 0]
  steps <- fit[["unique.death.times"]] %||% fit[["time.interest"]] %||% event_times(kept)
  found <- evaluated_outcome(fit, formula, env)
  if (!is.null(found) && !all(steps %in% found$time)) {
    # The names in the call now mean other data, or another formula.
    found <- NULL
    if (is.name(fit$call[["formula"]]) && is.null(first_formula(stored))) formula <- NULL
  }
  steps <- steps %||% event_times(found)
  list(formula = formula, env = env, training = kept %||% found, steps = steps)
}

formula_variables <- function(fit, formula) {
  formulas <- if (inherits(fit, "CauseSpecificCox")) {
    lapply(fit$models, stats::terms)
  } else {
    fit[["all.formulae"]] %||% list(formula)
  }
  if (is.null(formulas[[1]])) refuse_risk_fit(fit, "does not say which covariates it uses")
  for (each in formulas) baselines()$check_terms(stats::terms(each, allowDotAsName = TRUE))
  unique(unlist(lapply(formulas, function(each) all.vars(each[[length(each)]]))))
}

# The left side as a `call` of Surv(). Hist() also gives its `status` and the `censored` label.
surv_response <- function(formula) {
  response <- list(call = formula[[2]])
  if (function_name(formula[[2]]) == "Hist") {
    parts <- as.list(match.call(prodlim::Hist, formula[[2]]))
    censored <- as.character(eval(parts$cens.code %||% "0", environment(formula)))
    call <- as.call(c(quote(Surv), parts$entry, parts$time, parts$event))
    response <- list(call = call, status = parts$event, censored = censored)
  }
  if (baselines()$response_of(call("~", response$call, 1))$logged) {
    baselines()$refuse_time_scale("the log of time")
  }
  response
}

kept_outcome <- function(fit) {
  if (inherits(fit, "rfsrc") && fit$family %in% c("surv", "surv-CR")) {
    status <- fit$yvar[[2]]
    if (setequal(status, 1:2)) {
      refuse("rfsrc() took the status 1/2 for two causes. Refit it with 0 for censoring.")
    }
    causes <- as.character(sort(unique(status[status > 0])))
    list(time = fit$yvar[[1]], event = as.double(status > 0), causes = causes)
  } else if (inherits(fit, "flexsurvreg")) {
    as_training(fit$data$m[[1]])
  } else {
    as_training(fit[["y"]]) %||% as_training(fit[["response"]]) %||%
      as_training(fit[["model.response"]])
  }
}

evaluated_outcome <- function(fit, formula, env) {
  data <- baselines()$training_data(fit, env)
  if (!is.null(data)) as_training(quietly(formula[[2]], list2env(as.list(data), parent = env)))
}

as_training <- function(y) {
  if (inherits(y, "Hist") && "time" %in% colnames(y)) {
    list(time = y[, "time"], event = y[, "status"], causes = attr(y, "states"))
  } else if (inherits(y, "Surv")) {
    outcome <- unpack_surv(y[!is.na(y)], "y")
    c(outcome[c("time", "event", "entry")], list(causes = outcome$coding$causes))
  }
}

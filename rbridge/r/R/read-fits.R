# Reading fits, ours and other packages', on new data: their predictions and cluster.

is_fit <- function(fit) {
  inherits(fit, c("pysurvq_fit", "pysurvq_risks", "recalibrated_peer")) ||
    baselines()$is_baseline(fit) || has_predict_risk(fit)
}

name_fits <- function(models) {
  if (is.object(models)) models <- list(models)
  searches <- vapply(models, inherits, NA, "pysurvq_search")
  models[searches] <- lapply(models[searches], `[[`, "fit")
  if (!is.list(models) || !any(vapply(models, is_fit, NA))) {
    refuse(
      "`models` must be a list of fits from cnq(), nsotree(), coxph(), survreg(), crq() or ",
      "predicted_risks(), or that riskRegression::predictRisk() takes. ",
      "To fit models by name, use compare_models()."
    )
  }
  labels <- rlang::names2(models)
  classes <- vapply(models, function(fit) sub("^pysurvq_|[.].*", "", class(fit)[1]), "")
  names(models) <- ifelse(nzchar(labels), labels, classes)
  refuse_repeated_models(names(models))
  lapply(models, function(fit) {
    if (is.list(fit) && !inherits(fit, "pysurvq_fit")) attr(fit, "pysurvq_peer") <- new.env()
    fit
  })
}

# Another package's fit, read once for each call of name_fits(). A peer is a list of
#   variables   the names that its right side reads
#   complete    function(newdata): which rows it can predict
#   response    the left side as a call of Surv(), if known, with `env` to evaluate it in
#   coding      with competing risks, the labels of censoring and of the causes in its outcome
#   causes      those that it predicts
#   training    the `time`, `event`, `entry` and `weights` of training, if it keeps them
#   predict     function(newdata, times): a distribution for complete rows, exact at `times`
peer_of <- function(fit) {
  kept <- attr(fit, "pysurvq_peer") %||% new.env()
  if (is.null(kept$peer)) {
    kept$peer <- if (is_recalibrated_peer(fit)) {
      recalibrated_peer(fit)
    } else if (inherits(fit, "pysurvq_risks")) {
      table_peer(fit)
    } else if (baselines()$is_baseline(fit) || !has_predict_risk(fit)) {
      baseline_peer(fit)
    } else {
      predict_risk_peer(fit)
    }
  }
  kept$peer
}

uncorrected <- function(fit) {
  if (is_recalibrated_peer(fit)) uncorrected(fit$fit) else fit
}

fitted_cluster <- function(models, newdata) {
  for (fit in lapply(Filter(is.list, models), uncorrected)) {
    cluster <- if (inherits(fit, "pysurvq_fit")) fit$blueprint$cluster else fit$call[["cluster"]]
    if (is.language(cluster) && all(symbols_in(cluster) %in% names(newdata))) {
      return(eval(cluster, newdata, globalenv()))
    }
  }
}

# Which rows this fit can predict. It refuses data that lack a column.
complete_for_fit <- function(fit, newdata) {
  if (inherits(fit, "pysurvq_fit")) {
    return(new_design(fit, newdata)$complete)
  }
  complete <- peer_of(fit)$complete(newdata)
  if (!any(complete)) refuse("Every row has a missing covariate.")
  complete
}

# The predicted `distribution` of the rows that are `complete` for this fit. One that is read on a
# grid of times is exact at `times`.
predict_fit <- function(fit, newdata, times = NULL) {
  if (inherits(fit, "pysurvq_fit")) {
    design <- new_design(fit, newdata)
    distribution <- call_method(fit, "predict_distribution", py_x(design))
    return(list(distribution = distribution, complete = design$complete))
  }
  complete <- complete_for_fit(fit, newdata)
  distribution <- peer_of(fit)$predict(take_rows(newdata, which(complete)), times)
  list(distribution = distribution, complete = complete)
}

fit_causes <- function(fit) {
  if (inherits(fit, "pysurvq_fit")) fit[["causes"]] else peer_of(fit)$causes
}

peer_training <- function(fit) {
  peer_of(fit)$training %||% refuse("A ", class(fit)[1], " does not keep its training outcome.")
}

# Whether a variable's effect is penalised; NA if that cannot be told.
peer_shrinks <- function(fit, variable) {
  fit <- uncorrected(fit)
  if (!baselines()$is_baseline(fit)) {
    return(NA)
  }
  terms <- Filter(is.call, as.list(attr(fit$terms, "variables"))[-1])
  penalised <- terms[vapply(terms, function_name, "") %in% c("ridge", "pspline")]
  variable %in% unlist(lapply(penalised, all.vars))
}

# Whether another package's fit was fitted to the very outcomes `observed`.
is_training_data <- function(fit, observed) {
  training <- if (!inherits(fit, "pysurvq_fit")) peer_of(fit)$training
  signed <- function(outcome) sort(ifelse(outcome$event > 0, outcome$time, -outcome$time))
  !is.null(training) && baselines()$is_near(signed(training), signed(observed))
}

# Reading fits, ours and R's own, on new data: their predictions, outcome and cluster.

name_fits <- function(models) {
  if (is.object(models)) models <- list(models)
  searches <- vapply(models, inherits, NA, "pysurvq_search")
  models[searches] <- lapply(models[searches], `[[`, "fit")
  is_fit <- function(fit) inherits(fit, "pysurvq_fit") || baselines()$is_baseline(fit)
  if (!is.list(models) || !any(vapply(models, is_fit, NA))) {
    refuse(
      "`models` must be a list of fits from cnq(), nsotree(), coxph(), survreg() or crq(). ",
      "To fit models by name, use compare_models()."
    )
  }
  labels <- rlang::names2(models)
  classes <- vapply(models, function(fit) sub("[.].*", "", class(fit)[1]), "")
  names(models) <- ifelse(nzchar(labels), labels, classes)
  refuse_repeated_models(names(models))
  models
}

fitted_cluster <- function(models, newdata) {
  for (fit in Filter(is.list, models)) {
    cluster <- if (inherits(fit, "pysurvq_fit")) fit$blueprint$cluster else fit$call[["cluster"]]
    if (is.language(cluster) && all(symbols_in(cluster) %in% names(newdata))) {
      return(eval(cluster, newdata, globalenv()))
    }
  }
}

# The predicted `distribution` of the rows that are `complete` for this fit.
predict_fit <- function(fit, newdata) {
  if (inherits(fit, "pysurvq_fit")) {
    design <- new_design(fit, newdata)
    complete <- design$complete
    distribution <- call_method(fit, "predict_distribution", py_x(design))
  } else {
    baselines()$check_fit(fit)
    baselines()$refuse_absent(stats::delete.response(fit$terms), newdata, nrow(newdata))
    complete <- complete_for(fit$terms, newdata)
    if (!any(complete)) refuse("Every row has a missing covariate.")
    reading <- baselines()$read_fit(fit, take_rows(newdata, which(complete)))
    distribution <- python_object("rbridge.readings.read_distribution", reading)
  }
  list(distribution = distribution, complete = complete)
}

shared_outcome <- function(models, newdata, kept) {
  remedy <- "Name the outcome of `newdata`, as in outcome = Surv(time, status)."
  outcomes <- tryCatch(
    drop_null(lapply(models, fitted_outcome, take_rows(newdata, which(kept)))),
    error = function(error) {
      message <- conditionMessage(error)
      refuse(message, if (grepl("lacks the column", message, fixed = TRUE)) paste0(" ", remedy))
    }
  )
  if (length(outcomes) == 0) refuse("A model read by load_model() has no formula. ", remedy)
  values <- lapply(outcomes, function(design) list(design$time, design$event))
  differs <- !vapply(values, function(each) isTRUE(all.equal(each, values[[1]])), NA)
  if (any(differs)) {
    refuse(
      "The models ", quoted(names(values)[1]), " and ", quoted(names(values)[differs][1]),
      " were fitted to different outcomes or time units, so their scores cannot be compared. ",
      "Refit them to the same outcome."
    )
  }
  outcomes[[1]]
}

fitted_outcome <- function(fit, newdata) {
  if (!inherits(fit, "pysurvq_fit")) {
    response <- baselines()$response_of(fit$terms)$call
    needed <- stats::as.formula(call("~", response), environment(fit$terms))
    baselines()$refuse_absent(needed, newdata, 2)
    read_outcome(response, environment(fit$terms), newdata, NULL)
  } else if (!is.null(fit$blueprint$outcome)) {
    new_design(fit, newdata, outcome = TRUE)
  }
}

read_outcome <- function(response, env, data, rows) {
  build_design(stats::as.formula(call("~", response, 1), env), data, subset = rows)
}

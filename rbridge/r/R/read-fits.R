# Reading fits, ours and other packages', on new data: their predictions, outcome and cluster.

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

peer_variables <- function(fit, data) {
  intersect(peer_of(fit)$variables, names(data))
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

shared_outcome <- function(models, newdata, kept) {
  remedy <- "Name the outcome of `newdata`, as in outcome = Surv(time, status)."
  outcomes <- tryCatch(
    drop_null(lapply(models, fitted_outcome, take_rows(newdata, which(kept)))),
    error = function(error) {
      message <- conditionMessage(error)
      refuse(message, if (grepl("lacks the column", message, fixed = TRUE)) paste0(" ", remedy))
    }
  )
  if (length(outcomes) == 0) {
    refuse("The model has no formula that says what its outcome is. ", remedy)
  }
  values <- lapply(outcomes, function(design) {
    causes <- design$cause[design$event > 0]
    # A forest numbers the causes that other fits name.
    list(design$time, design$event, design$entry, match(causes, unique(causes)))
  })
  differs <- !vapply(values, function(each) isTRUE(all.equal(each, values[[1]])), NA)
  if (any(differs)) {
    refuse(
      "The models ", quoted(names(values)[1]), " and ", quoted(names(values)[differs][1]),
      " were fitted to different outcomes or time units, so their scores cannot be compared. ",
      "Refit them to the same outcome."
    )
  }
  is_ours <- vapply(models[names(outcomes)], inherits, NA, "pysurvq_fit")
  is_numbered <- vapply(outcomes, function(design) all(grepl("^[0-9]+$", levels(design$cause))), NA)
  observed <- outcomes[[order(!is_ours, is_numbered)[1]]]
  align_causes(models, take_rows(newdata, which(kept)), observed)
}

# Makes other packages' fits call their causes as `observed`, the outcome of `data`, calls them.
align_causes <- function(models, data, observed) {
  for (fit in if (!is.null(observed$cause)) models) {
    kept <- attr(fit, "pysurvq_peer")
    if (length(kept$peer$causes) == 0 || is_recalibrated_peer(fit)) next
    own <- tryCatch(fitted_outcome(fit, data)$cause, error = function(error) NULL)
    pairs <- unique(cbind(as.character(own), as.character(observed$cause)))
    if (!is.null(own) && !anyDuplicated(pairs[, 1]) && !anyDuplicated(pairs[, 2])) {
      kept$peer <- with_labels(kept$peer, pairs)
    }
  }
  observed
}

with_labels <- function(peer, pairs) {
  predict <- peer$predict
  found <- match(peer$causes, pairs[, 1])
  peer$causes[!is.na(found)] <- pairs[stats::na.omit(found), 2]
  peer$predict <- function(newdata, times) {
    python_object("rbridge.readings.relabelled", predict(newdata, times), as.list(peer$causes))
  }
  peer
}

fitted_outcome <- function(fit, newdata) {
  if (inherits(fit, "pysurvq_fit")) {
    return(if (!is.null(fit$blueprint$outcome)) new_design(fit, newdata, outcome = TRUE))
  }
  peer <- peer_of(fit)
  if (!is.null(peer$response)) {
    baselines()$refuse_absent(all.vars(peer$response), peer$env, newdata, 2)
    read_outcome(peer$response, peer$env, newdata, NULL, peer$coding %||% fitted_coding(fit))
  }
}

# A status of 1 is an event under 0/1 coding and censoring under 1/2 coding, so rows that are all
# 1 need the `coding` of training, in which NA says that it is not known.
read_outcome <- function(response, env, data, rows, coding = NULL) {
  formula <- stats::as.formula(call("~", response, 1), env)
  design <- build_design(formula, data, subset = rows, coding = coding)
  if (anyNA(coding$two_is_event) && all(design$event == 1)) {
    otherwise <- build_design(formula, data, subset = rows, coding = list(two_is_event = TRUE))
    if (!any(otherwise$event == 1)) {
      refuse(
        "Every status is 1, which is an event if training was coded 0/1 and censoring if it was ",
        "coded 1/2, and the training data are gone. Say which, as in ",
        "outcome = Surv(time, status == 2)."
      )
    }
  }
  design
}

# The coding for an outcome that the user names: that of the first model that knows its own.
status_coding <- function(models, ...) {
  codings <- drop_null(lapply(models, fitted_coding))
  known <- Filter(function(coding) !anyNA(coding$two_is_event), codings)
  c(known, codings, list(NULL))[[1]]
}

fitted_coding <- function(fit) {
  if (inherits(fit, "pysurvq_fit")) {
    coding <- fit$blueprint$outcome$coding
    return(if (!is.null(coding$two_is_event)) coding)
  }
  peer <- peer_of(fit)
  status <- if (!is.null(peer$response)) read_response(peer$response, peer$env)$status
  if (is.null(status) || !is.null(peer$coding)) {
    return(NULL)
  }
  # A fit keeps its status as 0/1 however it was coded, so only its data can tell.
  data <- baselines()$training_data(with_named_call(uncorrected(fit)), peer$env)
  values <- quietly(status, list2env(as.list(data), parent = peer$env))
  is_found <- is.atomic(values) && length(values) >= max(2, length(peer$training$time))
  list(two_is_event = if (is_found) any(values == 2, na.rm = TRUE) else NA)
}

# The outcome of new data, read as the fits that are scored on it read theirs.

shared_outcome <- function(models, newdata) {
  remedy <- "Name the outcome of `newdata`, as in outcome = Surv(time, status)."
  outcomes <- tryCatch(
    drop_null(lapply(models, fitted_outcome, newdata)),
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
  align_causes(models, newdata, observed)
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
    read_outcome(peer$response, peer$env, newdata, peer$coding %||% fitted_coding(fit))
  }
}

# A status of 1 is an event under 0/1 coding and censoring under 1/2 coding, so rows that are all
# 1 need the `coding` of training, in which NA says that it is not known.
read_outcome <- function(response, env, data, coding = NULL) {
  formula <- stats::as.formula(call("~", response, 1), env)
  design <- build_design(formula, data, coding = coding)
  if (anyNA(coding$two_is_event) && all(design$event == 1)) {
    otherwise <- build_design(formula, data, coding = list(two_is_event = TRUE))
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
status_coding <- function(models) {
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

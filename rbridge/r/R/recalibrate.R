#' Update a model to a new cohort
#'
#' Corrects a fit's predictions so that a share `tau` of the cohort has the event by its predicted
#' `tau` quantile, at every level. Quantiles still cannot cross, and the ranking of patients at any
#' time stays as it was. The 0.1 quantile becomes a 90% lower bound for a patient's own time,
#' approximately and on average over patients. With competing risks, each cause's hazard is
#' corrected.
#'
#' @param fit A fit from [cnq()], [nsotree()] or `recalibrate()`, or another model that
#'   [validate_models()] reads, such as one from `coxph()` or `survreg()`.
#' @param newdata Rows that the model was not fitted to, with covariates and outcomes.
#' @param outcome The outcome of `newdata`, as in `Surv(time, status)`. The default is the left
#'   side of the fit's formula.
#' @param weights,cluster Weights and labels of subjects, looked up in `newdata` first.
#' @param weight_type `"frequency"` or `"sampling"`. By default whole numbers are counts.
#' @return A fit of class `"recalibrated"`, for [predict()][predict.pysurvq_fit], `plot()`,
#'   `riskRegression::Score()` and the analyses of this package. It predicts up to the end of the
#'   shorter follow-up, the model's or the cohort's. [saveRDS()] stores it. If `fit` is from this
#'   package, [save_model()], [survfit()][survfit.pysurvq_fit] and the other methods work too.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(rtime, recur) ~ age + nodes + hormon, data = rotterdam)
#' updated <- recalibrate(fit, gbsg, outcome = Surv(rfstime, status))
#' predict(updated, gbsg[1:3, ], taus = 0.1)
#' @export
recalibrate <- function(fit, newdata, outcome = NULL, weights = NULL, cluster = NULL,
                        weight_type = NULL) {
  models <- one_fit(fit)
  newdata <- as_table(newdata, "newdata")
  study <- new_study(models, newdata, rlang::enquo(weights), rlang::enquo(cluster))
  observed <- study_outcome(study, rlang::enquo(outcome))
  fit <- models[[1]]
  is_ours <- inherits(fit, "pysurvq_fit")
  design <- if (is_ours) new_design(fit, study$data)
  model <- python_object(
    "pysurvq.estimator.recalibrate",
    if (is_ours) fit else predict_fit(fit, study$data)$distribution, if (is_ours) py_x(design),
    py_y(observed),
    sample_weight = study$weights, groups = study$cluster, weight_type = weight_type
  )
  result <- if (is_ours) new_fit(model, fit$blueprint) else corrected_peer(model, fit)
  result$call <- match.call()
  # do.call() puts the fit and the rows themselves in the call.
  result$call[-1] <- Map(function(value, name) {
    if (is.language(value) || rlang::is_string(value)) value else as.name(sprintf("<%s>", name))
  }, as.list(result$call)[-1], names(result$call)[-1])
  result$call[[1]] <- quote(recalibrate)
  if (length(study$incomplete)) result$na.action <- structure(study$incomplete, class = "omit")
  if (!is_ours) {
    return(result)
  }
  result$formula <- fit[["formula"]] %||% fit$call$formula
  design[outcome_fields] <- outcome_rows(observed, seq_along(observed$time))
  design[c("weights", "cluster")] <- list(as.vector(study$weights), as.vector(study$cluster))
  with_training(result, design, match.call())
}

# Another package's model stays in R, beside the correction that Python applies to its predictions.
corrected_peer <- function(model, fit) {
  result <- with_causes(call_python("rbridge.fits.describe_correction", model), NULL)
  result$fit <- structure(fit, pysurvq_peer = NULL)
  result$live <- new.env(parent = topenv())
  structure(result, class = c("recalibrated_peer", "recalibrated"))
}

is_recalibrated_peer <- function(fit) {
  inherits(fit, "recalibrated_peer")
}

# What the analyses read of such a fit: its model's own reading, with corrected predictions.
recalibrated_peer <- function(fit) {
  peer <- peer_of(fit$fit)
  uncorrected <- peer$predict
  peer$predict <- function(newdata, times) {
    model <- python_object("rbridge.fits.corrected", uncorrected(newdata, times), fit$correction)
    call_method(model, "predict_distribution", NULL)
  }
  peer$training <- NULL
  peer
}

corrected_rows <- function(fit, newdata) {
  if (is.null(newdata)) refuse("Give `newdata`.")
  data <- as_table(newdata, "newdata")
  predicted <- predict_fit(fit$fit, data)
  design <- list(
    data = data, pad = TRUE, complete = predicted$complete, offered = seq_len(nrow(data)),
    row_names = rownames(data)[predicted$complete]
  )
  model <- python_object("rbridge.fits.corrected", predicted$distribution, fit$correction)
  list(model = model, x = NULL, design = design)
}

#' @export
predict.recalibrated_peer <- function(object, ...) {
  predict.pysurvq_fit(object, ...)
}

#' @export
print.recalibrated_peer <- function(x, ...) {
  print.pysurvq_fit(x, ...)
}

#' @exportS3Method ggplot2::autoplot
autoplot.recalibrated_peer <- function(object, ...) {
  autoplot.pysurvq_fit(object, ...)
}

#' @export
plot.recalibrated_peer <- function(x, ...) {
  plot.pysurvq_fit(x, ...)
}

#' @exportS3Method riskRegression::predictRisk
predictRisk.recalibrated_peer <- function(object, newdata, times, ...) {
  predictRisk.pysurvq_fit(object, newdata, times, ...)
}

#' The scores of the CNQ paper
#'
#' @description
#' The pinball loss on log time and the coverage of the 50% and 80% intervals, among observed events
#' only, each weighted by the inverse of the training data's chance of being uncensored.
#'
#' Use them to reproduce the paper, not to choose a model. When subjects outlive follow-up they
#' reward quantiles that are too short; the scores of [validate_models()] do not.
#'
#' @param training The outcomes of training, as a `Surv` object. The default is those of the first
#'   model, with its weights.
#' @param truncate A percentile, such as 95, at which to cap the censoring weights.
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `model`, `ipcw_pinball`, `ipcw_coverage_50`,
#'   `ipcw_coverage_80` and `effective_sample_size`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' formula <- Surv(time, status) ~ age + sex
#' fits <- list(cnq = cnq(formula, lung[1:150, ]), cox = coxph(formula, lung[1:150, ]))
#' ipcw_scores(fits, lung[151:228, ], truncate = 95)
#' @export
ipcw_scores <- function(models, newdata, training = NULL, taus = NULL, truncate = NULL,
                        outcome = NULL, weights = NULL) {
  newdata <- as_table(newdata, "newdata")
  study <- new_study(name_fits(models), newdata, rlang::enquo(weights))
  observed <- study_outcome(study, rlang::enquo(outcome))
  training <- read_training(training, study$working[[1]])
  run_analysis(
    "rbridge.explanation.ipcw_scores", "ipcw", study,
    list(python_models(study), row_numbers(study), py_y(observed), py_y(training)),
    list(
      taus = py_vector(taus), truncate = truncate, sample_weight = study$weights,
      train_weight = py_vector(training[["weights"]])
    )
  )
}

read_training <- function(training, fit) {
  remedy <- "Give `training`, the outcomes that the models were fitted to, as Surv(time, status)."
  if (inherits(training, "Surv")) {
    unpack_surv(training, "training")
  } else if (!is.null(training)) {
    refuse(remedy)
  } else if (inherits(fit, "pysurvq_fit")) {
    training_of(fit)$design %||% refuse("A fit that was saved holds no training rows. ", remedy)
  } else {
    peer_training(fit)
  }
}

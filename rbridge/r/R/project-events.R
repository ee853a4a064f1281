#' Project the number of events in a study under way
#'
#' @description
#' The events so far, plus those expected among the subjects still at risk, given each one's own
#' follow-up and the chance that they drop out first. A marginal Weibull, fitted to the cohort as
#' of the cutoff, is shown beside the models.
#'
#' The prediction interval allows for chance, for the error of the model's fit and for
#' that of the drop-out rate. A model's projection is `NA`, with a warning, from the time at which
#' a subject at risk passes the end of its follow-up in training.
#'
#' @param newdata A data frame with each subject's covariates and follow-up. None may be missing
#'   unless the models impute, since a dropped subject would lower the count.
#' @param times The times to project to. The default spans what the models support.
#' @param cutoff The time of the analysis on the study's clock, which `times` and `entry` share.
#'   Follow-up past it is used only for the column `observed`. Without it, `newdata` is the state
#'   of the study now, and `times` count from now.
#' @param entry Each subject's time of entry, looked up in `newdata`. The default is 0. A subject
#'   who enters after the cutoff is counted from then.
#' @param dropped_out `TRUE` for the censored subjects who have left, looked up in `newdata`. The
#'   default is those last seen before `cutoff`, or nobody if there is no `cutoff`. It is needed if
#'   the data end at the cutoff and many subjects were last seen shortly before it.
#' @param dropout Future drop-out: a rate per unit of time, or a `Surv` object whose censoring to
#'   follow. The default is the rate so far.
#' @param weights The number of subjects that each row stands for, looked up in `newdata`.
#' @param cause With competing risks, the cause to count.
#' @param cluster With follow-up in `Surv(start, stop, event)` rows, a label for each row's subject,
#'   looked up in `newdata`. The default is the model's own cluster, if `newdata` holds it.
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `model`, `time`, the cumulative count
#'   `expected`, its limits `lower` and `upper`, and the count `observed` where the data reach.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' train <- sample(nrow(gbsg), 450)
#' fit <- cnq(Surv(rfstime, status) ~ age + grade + nodes + pgr, data = gbsg[train, ])
#' result <- project_events(fit, gbsg[-train, ],
#'   times = 365 * 1:5, cutoff = 365,
#'   dropout = with(gbsg[train, ], Surv(rfstime, status))
#' )
#' result
#' plot(result)
#' @export
project_events <- function(models, newdata, times = NULL, cutoff = NULL, entry = NULL,
                           dropped_out = NULL, dropout = NULL, confidence = NULL, outcome = NULL,
                           weights = NULL, cause = NULL, cluster = NULL) {
  newdata <- as_table(newdata, "newdata")
  study <- new_study(name_fits(models), newdata, rlang::enquo(weights), rlang::enquo(cluster))
  if (length(study$incomplete)) {
    refuse(
      length(study$incomplete), " row(s) have a missing covariate, such as row ",
      quoted(rownames(newdata)[study$incomplete[1]]), ". Without those subjects the count would ",
      'be too low. Impute them, or fit with missing = "impute".'
    )
  }
  observed <- study_outcome(study, rlang::enquo(outcome))
  on_clock <- function(values, name) {
    if (inherits(values, c("Date", "POSIXt"))) {
      refuse("`", name, "` holds dates. Give the time since the study began, in the model's unit.")
    }
    as_time(values, observed)
  }
  entry <- on_clock(look_up(rlang::enquo(entry), "entry", newdata), "entry")
  dropped_out <- look_up(rlang::enquo(dropped_out), "dropped_out", newdata)
  run_analysis(
    "pysurvq.project_events", "projection", study,
    list(python_models(study), row_numbers(study), py_y(observed)),
    list(
      times = py_vector(on_clock(times, "times")), cutoff = on_clock(cutoff, "cutoff"),
      entry = per_row(entry, "entry", study, newdata),
      dropped_out = per_row(dropped_out, "dropped_out", study, newdata),
      dropout = if (inherits(dropout, "Surv")) py_y(unpack_surv(dropout, "dropout")) else dropout,
      training = lapply(study$working, training_evidence), confidence = confidence,
      cause = study_cause(cause, study, observed), sample_weight = study$weights,
      groups = if (!is.null(observed[["entry"]])) study$cluster
    )
  )
}

# For a model with no draws, what tells how many events it learnt from:
# our model itself, or a peer's outcome.
training_evidence <- function(fit) {
  if (inherits(fit, "pysurvq_fit")) {
    return(fit)
  }
  outcome <- peer_training(fit)
  if (!is.null(outcome)) py_y(outcome)
}

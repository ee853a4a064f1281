#' Importance of each variable at each quantile level
#'
#' The rise in restricted pinball loss when a variable is permuted in held-out data. The variable
#' is permuted in the data frame, so its indicators, splines and interactions all move with it.
#' Importance describes a fitted model, and two models that predict equally well may disagree:
#' pass several to see them side by side.
#'
#' @param models A fit, or a named list of fits, from [cnq()], [nsotree()], [survival::coxph()],
#'   [survival::survreg()] or `quantreg::crq()`.
#' @param newdata A data frame with the covariates and the outcome. Rows with a missing covariate
#'   are dropped and counted, unless the models impute.
#' @param variables The names of the variables to permute, or a named list of sets of them that
#'   move together. The default is every variable that a model uses.
#' @param taus Quantile levels. The default is 0.1, 0.25, 0.5, 0.75 and 0.9, or lower levels for a
#'   `cause`.
#' @param horizon The time at which the loss stops. The default is that of [validate_models()].
#' @param n_repeats The number of permutations to average. The default is 5, falling to 1 between
#'   10,000 and 50,000 rows.
#' @param confidence The level of the intervals. The default is 0.95.
#' @param outcome The outcome in `newdata`, such as `Surv(rfstime, status)`. The default is the left
#'   side of the model's formula.
#' @param weights Case weights, looked up in `newdata`.
#' @param cluster A label for each row's subject, looked up in `newdata`. The default is the
#'   model's own cluster, if `newdata` holds it.
#' @param random_state A seed. By default it is drawn from R, so [set.seed()] fixes the result.
#' @param cause With competing risks, the cause of interest: its label, or its position.
#' @param censoring What the censoring weights may depend on: `"covariates"`, the default, for the
#'   models' variables; a formula such as `~ centre + year`; or `"kaplan-meier"` for nothing.
#' @param weight_type `"frequency"` or `"sampling"`. By default whole-number weights are counts of
#'   patients, and others are sampling weights.
#' @return An [analysis][print.pysurvq_analysis] with `model`, `variable`, `tau`, `importance`,
#'   `lower` and `upper`. The intervals are for these fitted models, and allow for the sampling of
#'   `newdata`. One that would rest on a few patients is `NA`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' formula <- Surv(rfstime, status) ~ age + factor(grade) + nodes + pgr
#' train <- sample(nrow(gbsg), 450)
#' fits <- list(cnq = cnq(formula, gbsg[train, ]), cox = coxph(formula, gbsg[train, ]))
#' result <- quantile_importance(fits, gbsg[-train, ])
#' result
#' plot(result)
#' @export
quantile_importance <- function(models, newdata, variables = NULL, taus = NULL, horizon = NULL,
                                n_repeats = NULL, confidence = NULL, outcome = NULL,
                                weights = NULL, cluster = NULL, random_state = NULL, cause = NULL,
                                censoring = NULL, weight_type = NULL) {
  random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  study <- new_study(
    name_fits(models), newdata, rlang::enquo(weights), rlang::enquo(cluster),
    weight_type = weight_type
  )
  observed <- study_outcome(study, rlang::enquo(outcome))
  used <- check_variables(unlist(variables), "variables", study)
  permuted <- function(donors) {
    data <- study$data[used]
    # A row whose weight is a count comes back once for each of its patients.
    if (length(donors[[1]]) > nrow(data)) data <- take_rows(data, donors[[1]])
    for (j in which(vapply(donors, is.unsorted, NA, strictly = TRUE))) {
      data[[used[j]]] <- take_rows(study$data[[used[j]]], donors[[j]])
    }
    data
  }
  run_analysis(
    "pysurvq.quantile_importance", "importance", study,
    list(python_models(study, permuted), row_numbers(study, used), py_y(observed)),
    c(study_weights(study), list(
      variables = name_sets(variables), taus = py_vector(taus),
      horizon = as_time(horizon, observed), n_repeats = n_repeats, confidence = confidence,
      cause = study_cause(cause, study, observed), censoring = study_censoring(censoring, study),
      random_state = random_state
    ))
  )
}

name_sets <- function(variables) {
  if (is.null(variables)) {
    return(NULL)
  }
  labels <- vapply(variables, paste, "", collapse = " + ", USE.NAMES = FALSE)
  given <- rlang::names2(variables)
  stats::setNames(lapply(variables, as.list), ifelse(nzchar(given), given, labels))
}

#' The effect of a variable on each quantile
#'
#' The mean predicted quantiles if everyone in `newdata` had each of several values of a variable,
#' with the other variables as they are. Every term that depends on the variable follows it. The
#' pointwise bands include the error of the model's fit. This describes the model, and is not a
#' causal effect.
#'
#' @param fit A fit from [cnq()], [nsotree()], [survival::coxph()], [survival::survreg()] or
#'   `quantreg::crq()`.
#' @param newdata A data frame of covariates. Rows with a missing one are dropped and counted,
#'   unless the model imputes.
#' @param variable The name of a column of `newdata`, in quotes.
#' @param values The values to try. The default is a factor's levels, or up to 12 observed values
#'   that span the middle 90% of a number.
#' @param horizon A quantile that is not reached by this time counts as this time. The default is
#'   the end of the model's follow-up.
#' @param given A time to which every patient is taken to have survived.
#' @param refit Whether to take the bands from refits of a [cnq()] or [nsotree()] model to resamples
#'   of the subjects. `newdata`, `weights` and `cluster` must then be those of training. Spline
#'   knots stay as they are.
#' @param n_bootstrap The number of refits. The default is 200.
#' @param n_jobs The number of worker processes for refits, or -1 for one per core. The result is
#'   the same.
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `variable`, `value`, `tau`, the mean
#'   `quantile` with its band from `lower` to `upper`, its `difference` from that at the first value
#'   with `difference_lower` and `difference_upper`, and the share `not_reached`. A band is `NA`
#'   where the horizon would decide it, and if the model cannot give the error of its fit.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + karno + celltype, data = veteran)
#' quantile_effects(fit, veteran, "celltype")
#' plot(quantile_effects(fit, veteran, "karno"))
#' @export
quantile_effects <- function(fit, newdata, variable, values = NULL, taus = NULL, horizon = NULL,
                             weights = NULL, cause = NULL, given = NULL, confidence = NULL,
                             cluster = NULL, weight_type = NULL, refit = FALSE, n_bootstrap = NULL,
                             random_state = NULL, n_jobs = NULL) {
  if (isTRUE(refit)) random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  study <- new_study(
    one_fit(fit), newdata, rlang::enquo(weights), rlang::enquo(cluster),
    weight_type = weight_type
  )
  if (!rlang::is_string(tryCatch(variable, error = identity))) variable <- NA
  check_variables(variable, "variable", study)
  column <- study$data[[variable]]
  if (NCOL(column) > 1) refuse(quoted(variable), " is a matrix, so it has no single value to set.")
  if (!is.null(values)) values <- comparable_values(values, column, variable)
  changed <- function(value) {
    if (!is_category(column)) mostattributes(value) <- attributes(column)
    if (is.factor(column)) as_level(value, column) else value
  }
  # Python would take a missing string for the text "NA".
  as_factor <- is.factor(column) || is.character(column) && anyNA(column)
  covariate <- if (as_factor) as.factor(column) else c(unclass(column))
  run_analysis(
    "pysurvq.quantile_effects", "effects", study,
    python_averaging(study, variable, covariate, changed),
    c(averaging_settings(study, taus, horizon, cause, given, refit), list(
      values = values, confidence = confidence, n_bootstrap = n_bootstrap,
      random_state = random_state, n_jobs = n_jobs
    ))
  )
}

comparable_values <- function(values, column, variable) {
  if (kind_of(values) != kind_of(column)) {
    refuse(quoted(variable), " is ", kind_of(column), ", but `values` is ", kind_of(values), ".")
  }
  if (inherits(column, "difftime")) units(values) <- units(column)
  if (is_category(values)) as.list(as.character(values)) else as.array(c(unclass(values)))
}

as_level <- function(value, column) {
  factor(value, union(levels(column), value), ordered = is.ordered(column))
}

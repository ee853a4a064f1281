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
#'   are dropped and counted.
#' @param variables The names of the variables to permute, or a named list of sets of them that
#'   move together. The default is every variable that a model uses.
#' @param taus Quantile levels. The default is 0.1, 0.25, 0.5, 0.75 and 0.9.
#' @param horizon The time at which the loss stops. The default is that of [validate_models()].
#' @param n_repeats The number of permutations to average. The default is 5.
#' @param confidence The level of the intervals. The default is 0.95.
#' @param outcome The outcome in `newdata`, such as `Surv(rfstime, status)`. The default is the left
#'   side of the model's formula.
#' @param weights Case weights, looked up in `newdata`.
#' @param cluster A label for each row's subject, looked up in `newdata`. The default is the
#'   model's own cluster, if `newdata` holds it.
#' @param random_state A seed. By default it is drawn from R, so [set.seed()] fixes the result.
#' @return An [analysis][print.pysurvq_analysis] with `model`, `variable`, `tau`, `importance`,
#'   `lower` and `upper`. The intervals allow for the sampling of `newdata`, not for refitting.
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
                                weights = NULL, cluster = NULL, random_state = NULL) {
  random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  study <- new_study(name_fits(models), newdata, rlang::enquo(weights), rlang::enquo(cluster))
  observed <- study_outcome(study, rlang::enquo(outcome))
  used <- check_variables(unlist(variables), "variables", study)
  permuted <- function(donors) {
    data <- study$data
    for (j in which(vapply(donors, is.unsorted, NA, strictly = TRUE))) {
      data[[used[j]]] <- take_rows(data[[used[j]]], donors[[j]])
    }
    data
  }
  run_analysis(
    "pysurvq.quantile_importance", "importance", study,
    list(python_models(study, permuted), row_numbers(study, used), py_y(observed)),
    list(
      variables = name_sets(variables), taus = py_vector(taus),
      horizon = as_time(horizon, observed), n_repeats = n_repeats, confidence = confidence,
      sample_weight = study$weights, groups = study$cluster, random_state = random_state
    )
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
#' with the other variables as they are. Every term that depends on the variable follows it. This
#' describes the model, and is not a causal effect.
#'
#' @param fit A fit from [cnq()], [nsotree()], [survival::coxph()], [survival::survreg()] or
#'   `quantreg::crq()`.
#' @param newdata A data frame of covariates. Rows with a missing one are dropped and counted.
#' @param variable The name of a column of `newdata`, in quotes.
#' @param values The values to try. The default is a factor's levels, or up to 12 observed values
#'   that span the middle 90% of a number.
#' @param horizon A quantile that is not reached by this time counts as this time. The default is
#'   the end of the model's follow-up.
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `variable`, `value`, `tau`, the mean
#'   `quantile`, its `difference` from that at the first value, and the share `not_reached`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + karno + celltype, data = veteran)
#' quantile_effects(fit, veteran, "celltype")
#' plot(quantile_effects(fit, veteran, "karno"))
#' @export
quantile_effects <- function(fit, newdata, variable, values = NULL, taus = NULL, horizon = NULL,
                             weights = NULL) {
  newdata <- as_table(newdata, "newdata")
  study <- new_study(one_fit(fit), newdata, rlang::enquo(weights))
  if (!rlang::is_string(tryCatch(variable, error = identity))) variable <- NA
  check_variables(variable, "variable", study)
  column <- study$data[[variable]]
  if (NCOL(column) > 1) refuse(quoted(variable), " is a matrix, so it has no single value to set.")
  if (!is.null(values)) values <- comparable_values(values, column, variable)
  changed <- function(columns) {
    value <- columns[[1]]
    if (!is_category(column)) mostattributes(value) <- attributes(column)
    if (is.factor(column)) value <- as_level(value, column)
    replace(study$data, variable, list(value))
  }
  covariate <- list(if (is.factor(column)) column else c(unclass(column)))
  names(covariate) <- variable
  run_analysis(
    "pysurvq.quantile_effects", "effects", study,
    list(python_models(study, changed)[[1]], list2DF(covariate), variable),
    list(
      values = values, taus = py_vector(taus), horizon = fit_time(horizon, fit),
      sample_weight = study$weights
    )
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

#' Differences in predicted quantiles between groups
#'
#' @description
#' Each group's mean predicted quantile less that of a reference group, with pointwise bands from
#' resampling subjects. The groups differ in other covariates too, so a contrast is descriptive.
#'
#' By default the model is held fixed, and the bands say how well these subjects pin down *this
#' model's* contrast. With `refit = TRUE` each resample gets its own fit, and they include the error
#' of the fit: use that for a statement about patients.
#'
#' @param by The groups, looked up in `newdata`: `sex`, `"sex"` or `age > 65`.
#' @param reference The group to compare with. The default is the first.
#' @param refit Whether to refit a [cnq()] or [nsotree()] model to each resample. `newdata`,
#'   `weights` and `cluster` must then be those of training. Spline knots stay as they are.
#' @param n_bootstrap The number of resamples. The default is 200.
#' @param n_jobs The number of worker processes for refits, or -1 for one per core. The result is
#'   the same.
#' @inheritParams quantile_effects
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `by`, `group`, `reference`, `tau`,
#'   `difference`, `lower` and `upper` and, for each side, the mean `quantile`, the share
#'   `not_reached` and `n`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + karno + celltype, data = veteran)
#' result <- group_contrast(fit, veteran, by = karno >= 60)
#' result
#' plot(result)
#' @export
group_contrast <- function(fit, newdata, by, reference = NULL, taus = NULL, horizon = NULL,
                           refit = FALSE, n_bootstrap = NULL, confidence = NULL, weights = NULL,
                           cluster = NULL, random_state = NULL, n_jobs = NULL) {
  random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  if (missing(by)) refuse("Give `by`, the groups to compare, as in by = sex.")
  if (!rlang::is_bool(refit)) refuse("`refit` must be TRUE or FALSE.")
  groups <- read_groups(rlang::enquo(by), newdata)
  by <- groups[[1]]
  study <- new_study(
    one_fit(fit), newdata, rlang::enquo(weights), rlang::enquo(cluster), !is.na(by)
  )
  inputs <- if (refit) {
    refit_inputs(fit, study)
  } else {
    list(python_models(study)[[1]], row_numbers(study))
  }
  result <- run_analysis(
    "pysurvq.group_contrast", "contrast", study, inputs,
    list(
      by = python_object("operator.getitem", take_rows(groups, study$rows), names(groups)),
      reference = if (!is.null(reference)) as.character(reference), taus = py_vector(taus),
      horizon = fit_time(horizon, fit), refit = refit, n_bootstrap = n_bootstrap,
      confidence = confidence, sample_weight = study$weights, groups = study$cluster,
      random_state = random_state, n_jobs = n_jobs
    )
  )
  dropped <- if (anyNA(by)) paste(sum(is.na(by)), "row(s) with no group were dropped.")
  attr(result, "notes") <- c(attr(result, "notes"), dropped)
  result
}

# One column, named as the user wrote it.
read_groups <- function(quosure, newdata) {
  by <- look_up(quosure, "by", newdata)
  if (rlang::is_formula(by, lhs = FALSE)) {
    return(read_groups(rlang::as_quosure(by), newdata))
  }
  name <- if (rlang::is_string(by)) by else rlang::as_label(quosure)
  if (rlang::is_string(by)) {
    if (!by %in% names(newdata)) refuse("`by` is ", quoted(by), ", but `newdata` lacks it.")
    by <- newdata[[by]]
  }
  if (!is.atomic(by) || length(by) != nrow(newdata)) {
    refuse("`by` must give one group for each of the ", nrow(newdata), " rows.")
  }
  if (inherits(by, "haven_labelled")) by <- haven::as_factor(undress(by))
  # Python checks text for slips of spelling, and needs R's own labels for anything else.
  list2DF(stats::setNames(list(if (is_category(by)) by else factor(by)), name))
}

refit_inputs <- function(fit, study) {
  if (!inherits(fit, "pysurvq_fit")) refuse("`refit` needs a fit from cnq() or nsotree().")
  for (name in c("weights", "cluster")) {
    if (!is.null(fit$call[[name]]) && is.null(study[[name]])) {
      refuse("The model was fitted with `", name, "`, so `refit` needs them too.")
    }
  }
  design <- new_design(fit, study$data, outcome = TRUE)
  list(fit, py_x(design), y = py_y(design))
}

#' Differences between groups in predicted quantiles, risk or restricted mean
#'
#' @description
#' By default, the mean prediction for each group's own patients, less that of a reference group.
#' The groups differ in other covariates too, so that contrast is descriptive.
#'
#' With `adjusted = TRUE`, every patient is given each value of `by` in turn. Their curves are
#' averaged, and the quantile, risk or restricted mean is read from those averages, as for the arms
#' of a trial. Shrinkage would bias that contrast, so a [cnq()] or [nsotree()] model must have been
#' fitted with the variable in `unpenalized`.
#'
#' The pointwise bands include the error of the model's fit and the sampling of the patients. A
#' model that cannot give the error of its fit, such as `crq`, has no bands.
#'
#' @param by The groups, looked up in `newdata`: `sex`, `"sex"` or `age > 65`. For an adjusted
#'   contrast it must be a variable of the model.
#' @param reference The group to compare with. The default is the first.
#' @param horizon One or more times for a risk or a restricted mean, or the one time at which
#'   quantiles are capped. The default is the end of the model's follow-up.
#' @param adjusted Whether to standardise over the other covariates.
#' @param measure `"quantile"`, `"risk"` or `"rmst"`.
#' @inheritParams quantile_effects
#' @inheritParams quantile_importance
#' @return An [analysis][print.pysurvq_analysis] with `by`, `group`, `reference`, `tau` or `time`,
#'   and the `difference` with its band from `lower` to `upper`. For each side it has the
#'   `quantile`, `risk` or `rmst`, the number of rows `n` and, for quantiles, the share
#'   `not_reached`. A difference is `NA` where the horizon would decide it: where that share is
#'   over a half, or a group's quantile is too near the horizon to have a band.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(rfstime, status) ~ hormon + age + nodes + pgr, gbsg, unpenalized = "hormon")
#' group_contrast(fit, gbsg, by = nodes > 3, taus = c(0.1, 0.25))
#' result <- group_contrast(fit, gbsg, hormon,
#'   adjusted = TRUE, measure = "risk", horizon = 365 * 1:5
#' )
#' result
#' plot(result)
#' @export
group_contrast <- function(fit, newdata, by, reference = NULL, taus = NULL, horizon = NULL,
                           refit = FALSE, n_bootstrap = NULL, confidence = NULL, weights = NULL,
                           cluster = NULL, random_state = NULL, n_jobs = NULL, adjusted = FALSE,
                           measure = "quantile", cause = NULL, given = NULL, weight_type = NULL) {
  if (isTRUE(refit)) random_state <- random_state %||% draw_seed()
  newdata <- as_table(newdata, "newdata")
  if (!rlang::is_bool(adjusted)) refuse("`adjusted` must be TRUE or FALSE.")
  groups <- if (!missing(by)) read_groups(rlang::enquo(by), newdata)
  if (is.null(groups)) refuse("Give `by`, the groups to compare, as in by = sex.")
  study <- new_study(
    one_fit(fit), newdata, rlang::enquo(weights), rlang::enquo(cluster), !is.na(groups[[1]]),
    weight_type
  )
  name <- names(groups)
  labels <- groups[[1]][study$rows]
  if (adjusted && !name %in% study_variables(study)) {
    refuse(
      "An adjusted contrast changes a covariate, so `by` must be one of the model's variables: ",
      quoted(study_variables(study)), "."
    )
  }
  changed <- if (adjusted) function(label) study$data[[name]][match(label, as.character(labels))]
  result <- run_analysis(
    "pysurvq.group_contrast", "contrast", study, python_averaging(study, name, labels, changed),
    c(averaging_settings(study, taus, horizon, cause, given, refit), list(
      reference = if (!is.null(reference)) as.character(reference), adjusted = adjusted,
      measure = measure, n_bootstrap = n_bootstrap, confidence = confidence,
      random_state = random_state, n_jobs = n_jobs
    ))
  )
  unknown <- sum(is.na(groups[[1]]))
  dropped <- if (unknown) paste(unknown, "row(s) with no group were dropped.")
  attr(result, "notes") <- c(attr(result, "notes"), dropped)
  result
}

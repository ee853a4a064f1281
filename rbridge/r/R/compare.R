#' Compare models by cross-validation
#'
#' @description
#' Fits every model to the same training rows, and reports its discrimination, calibration, overall
#' accuracy and usefulness on the rows held out. Paired differences have intervals that allow for
#' the overlap of the training sets. The Kaplan-Meier curve, or with competing risks the
#' Aalen-Johansen curve, is added as the null model that a useful one must beat.
#'
#' Rows with a missing covariate in any formula are dropped for all models, and counted. If one
#' model has `missing = "impute"`, the rows are kept and every model imputes. Imputation and spline
#' knots are learned from each split's training rows. A fit that fails is listed, and the rest are
#' kept: `crq`, which can crash R, runs in a separate process, whose start counts in its fit time.
#'
#' @section Choosing models:
#' `models` is a vector of names, or a list in which a name may come with settings and a formula:
#'
#' ```
#' models = list(
#'   "cnq",
#'   kan = list("cnq", backbone = "kan"),
#'   splines = list("coxph", formula = ~ splines::ns(age, 3) + strata(sex))
#' )
#' ```
#'
#' | Name | Settings |
#' |---|---|
#' | `"cnq"`, `"nsotree"` | Those of [cnq()] and [nsotree()] |
#' | `"coxph"` | `ties`. With competing risks, it is one Cox model for each cause. |
#' | `"finegray"` | None. It is Fine and Gray's model of competing risks. |
#' | `"survreg"` | `dist` |
#' | `"crq"` | `method` (`"Portnoy"`, `"PengHuang"`), `scale` (`"log"`, `"time"`), `timeout` (s) |
#'
#' In a model's own formula, `.` stands for the right side of `formula`, as in [update()].
#'
#' @param formula The outcome, and the covariates of every model that has no formula of its own.
#' @param data A data frame.
#' @param models The models: see the section below. The default is `"cnq"`, `"nsotree"` and
#'   `"coxph"`, with `"finegray"` for competing risks, or `"crq"` where it applies and is quick.
#' @param weights Case weights, which count in the fits and in the scores.
#' @param subset The rows to use.
#' @param na.action [na.omit()] by default, or [na.fail()] to refuse incomplete rows.
#' @param cluster A label for each row's subject, whose rows stay together in every split. A
#'   `cluster()` term in `formula` does the same.
#' @param n_folds,n_repeats,test_size `n_repeats` rounds of `n_folds` folds or, if `test_size` is
#'   given, `n_repeats` random splits that each hold out that share. The default is 5 folds, once;
#'   only one of them is tested if it alone holds 15,000 subjects and 3,000 events.
#' @param taus The quantile levels to score. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for
#'   one cause, low levels that its incidence reaches.
#' @param horizon The time up to which the pinball loss and the integrated Brier score look. By
#'   default it is when fewer than a fifth would remain uncensored, or else the end of follow-up.
#' @param time The time at which predicted risks are judged. The default is the median time to the
#'   event, or earlier if follow-up thins out before then. With `Surv(start, stop, event)`, each row
#'   is scored from its own start, and `time` and `horizon` count from there.
#' @param cause With competing risks, the label or the number of the cause to score.
#' @param by A column of the data, or a label for each row. Every measure is repeated in each
#'   subgroup.
#' @param thresholds The risks at which net benefit is computed. The default is every whole percent.
#' @param censoring What the censoring weights may depend on: the models' `"covariates"` (the
#'   default), the variables of a formula such as `~ centre + year`, or nothing, for
#'   `"kaplan-meier"`.
#' @param weight_type `"frequency"` if `weights` count patients, or `"sampling"`. By default whole
#'   numbers are counts.
#' @param confidence The level of the intervals. The default is 0.95.
#' @param random_state A seed. By default it is drawn from R's generator, so [set.seed()] fixes it.
#' @param n_jobs The number of worker processes, or -1 for one per core. The result is the same.
#'   `coxph` and `survreg` are fitted in this R session.
#' @return A `pysurvq_comparison`: see [evaluation-results].
#' @seealso [validate_models()] for fitted models on new data, and [tune()].
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' result <- compare_models(
#'   Surv(time, status) ~ age + sex + ph.ecog, lung, n_folds = 3,
#'   models = list("cnq", "coxph", strata = list("coxph", formula = ~ age + ph.ecog + strata(sex)))
#' )
#' result
#' plot(result)
#' @export
compare_models <- function(formula, data, models = NULL, weights, subset, na.action, cluster,
                           n_folds = NULL, n_repeats = NULL, test_size = NULL, taus = NULL,
                           horizon = NULL, time = NULL, confidence = NULL, random_state = NULL,
                           n_jobs = NULL, cause = NULL, by = NULL, thresholds = NULL,
                           censoring = NULL, weight_type = NULL) {
  random_state <- random_state %||% draw_seed()
  design <- design_from_call(match.call(), parent.frame(), impute = models_impute(models))
  cause <- cause_label(cause, levels(design$cause)[-1])
  models <- read_models(models, design)
  kept <- Reduce(`&`, lapply(models, `[[`, "complete"))
  gaps <- list(`the formulas in models` = ifelse(kept, 0, NA))
  apply_na_action(gaps, length(kept), if (!missing(na.action)) na.action)
  outcome <- outcome_rows(design, which(kept))
  rows <- design$rows[kept]
  scoring <- list(
    cause = cause, by = subgroups_of(rlang::enquo(by), design$data, rows),
    taus = py_vector(taus), horizon = as_time(horizon, design), time = as_time(time, design),
    thresholds = py_vector(thresholds), censoring = design_censoring(censoring, design, rows),
    confidence = confidence, n_jobs = n_jobs
  )
  plan <- python_object_given(
    "pysurvq.evaluation.Resampling.draw", py_y(outcome),
    covariates = shared_covariates(models, kept), sample_weight = py_vector(outcome$weights),
    groups = outcome$cluster, weight_type = weight_type,
    n_folds = n_folds, n_repeats = n_repeats, test_size = test_size, random_state = random_state
  )
  # R fits its own models before Python scores them, so a mistake in these is caught first.
  do.call(python_object_given, c("rbridge.evaluation.check_scoring", plan, scoring))
  jobs <- model_jobs(models, kept, plan)
  scored <- do.call(python_object_given, c(list("rbridge.evaluation.compare", jobs, plan), scoring))
  result <- new_scores(scored, length(design$na.action) + sum(!kept), "pysurvq_comparison")
  splits <- call_python("rbridge.evaluation.describe_plan", plan)$splits
  result$splits <- lapply(splits, lapply, function(positions) rows[positions])
  result
}

# A list of one table with every variable that any model uses, or an empty list.
shared_covariates <- function(models, kept) {
  variables <- do.call(c, unname(lapply(models, function(model) as.list(model$data))))
  variables <- lapply(variables[!duplicated(names(variables))], take_rows, which(kept))
  drop_null(list(plain_table(variables)))
}

# Python finds the models' covariates itself, so only a formula needs translating.
design_censoring <- function(censoring, design, rows) {
  if (!rlang::is_formula(censoring)) {
    return(censoring)
  }
  study_censoring(censoring, list(data = take_rows(design$data, rows)))
}

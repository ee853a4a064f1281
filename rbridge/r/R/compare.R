#' Compare models by cross-validation
#'
#' @description
#' Fits every model to the same training rows, scores it on the rows held out, and gives paired
#' differences whose intervals allow for the overlap of the training sets. The Kaplan-Meier curve
#' is added as the floor that a useful model must beat.
#'
#' Rows with a missing covariate in any formula are dropped for all models, and counted. Spline
#' knots come from each split's training rows. A fit that fails is listed, and the rest are kept:
#' `crq`, which can crash R, runs in a separate process, whose start counts in its fit time.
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
#' | `"coxph"` | `ties` |
#' | `"survreg"` | `dist` |
#' | `"crq"` | `method` (`"Portnoy"`, `"PengHuang"`), `scale` (`"log"`, `"time"`), `timeout` (s) |
#'
#' In a model's own formula, `.` stands for the right side of `formula`, as in [update()].
#'
#' @param formula The outcome, and the covariates of every model that has no formula of its own.
#' @param data A data frame.
#' @param models The models: see the section below.
#' @param weights Case weights, which count in the fits and in the scores.
#' @param subset The rows to use.
#' @param na.action [na.omit()] by default, or [na.fail()] to refuse incomplete rows.
#' @param cluster A label for each row's subject, whose rows stay together in every split. A
#'   `cluster()` term in `formula` does the same.
#' @param n_folds,n_repeats,test_size `n_repeats` rounds of `n_folds` folds or, if `test_size` is
#'   given, `n_repeats` random splits that each hold out that share. The default is 5 folds, once.
#' @param taus The quantile levels to score. The default is 0.1, 0.25, 0.5, 0.75 and 0.9.
#' @param horizon The time up to which the pinball loss and the integrated Brier score look. By
#'   default it is when fewer than a fifth would remain uncensored, or else the end of follow-up.
#' @param time The time at which observed and expected risks are compared. The default is the
#'   median survival time, or `horizon` if that is earlier.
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
compare_models <- function(formula, data, models = c("cnq", "nsotree", "coxph", "crq"), weights,
                           subset, na.action, cluster, n_folds = NULL, n_repeats = NULL,
                           test_size = NULL, taus = NULL, horizon = NULL, time = NULL,
                           confidence = NULL, random_state = NULL, n_jobs = NULL) {
  random_state <- random_state %||% draw_seed()
  design <- design_from_call(match.call(), parent.frame())
  models <- read_models(models, design)
  kept <- Reduce(`&`, lapply(models, `[[`, "complete"))
  gaps <- list(`the formulas in models` = ifelse(kept, 0, NA))
  apply_na_action(gaps, length(kept), if (!missing(na.action)) na.action)
  outcome <- lapply(unclass(design)[c("time", "event", "weights", "cluster")], `[`, kept)
  plan <- python_object_given(
    "pysurvq.evaluation.Resampling.draw", py_y(outcome),
    sample_weight = py_vector(outcome$weights), groups = outcome$cluster,
    n_folds = n_folds, n_repeats = n_repeats, test_size = test_size, random_state = random_state
  )
  drawn <- call_python("rbridge.evaluation.describe_plan", plan)
  outcome$time <- drawn$time
  jobs <- lapply(models, function(model) {
    model$data <- take_rows(model$data, which(kept))
    jobs_for <- if (model$kind %in% fitted_in_r) r_jobs else python_jobs
    jobs_for(model, outcome, drawn$splits, plan)
  })
  scored <- python_object_given(
    "rbridge.evaluation.compare", jobs, plan,
    taus = py_vector(taus), horizon = as_time(horizon, design), time = as_time(time, design),
    confidence = confidence, n_jobs = n_jobs
  )
  result <- new_scores(scored, length(design$na.action) + sum(!kept), "pysurvq_comparison")
  rows <- design$rows[kept]
  result$splits <- lapply(drawn$splits, lapply, function(positions) rows[positions])
  result
}

#' Search a model's settings
#'
#' @description
#' Cross-validates candidate settings of [cnq()] or [nsotree()] on the same folds, ranks them by
#' the restricted pinball loss, and fits the best to all rows.
#'
#' The best candidate's loss is optimistic, since it was chosen for being lowest. To judge the tuned
#' model, use [validate_models()] on other data. A warning says if no candidates differ in loss.
#'
#' @param formula,data,weights,subset,na.action,cluster As for [cnq()].
#' @param model `"cnq"` or `"nsotree"`.
#' @param space A named list with the values to try for each setting, such as
#'   `list(width = c(16, 64), dropout = c(0, 0.2))`. By default it holds the settings that act on
#'   the model as it is set up, and the model's own defaults are one of the candidates.
#' @param ... Settings that every candidate shares.
#' @param n_candidates The most candidates to try; from a larger space they are drawn at random. The
#'   default is 20.
#' @param n_folds The number of folds. The default is 5, of which only one is tested if it alone
#'   holds 15,000 subjects and 3,000 events.
#' @param n_jobs The number of worker processes, or -1 for one per core. The result is the same.
#' @inheritParams compare_models
#' @return A `pysurvq_search`: see [evaluation-results]. Its `fit` is the best model, which
#'   `predict()` uses, and `best` holds the settings chosen for it.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' search <- tune(
#'   Surv(time, status) ~ age + sex + ph.ecog, lung,
#'   space = list(shrinkage = c(0.5, 2)), n_folds = 2
#' )
#' search
#' predict(search, lung[1:3, ])
#' @export
tune <- function(formula, data, model = "cnq", space = NULL, ..., weights, subset, na.action,
                 cluster, n_candidates = NULL, n_folds = NULL, taus = NULL, horizon = NULL,
                 confidence = NULL, random_state = NULL, n_jobs = NULL, cause = NULL,
                 censoring = NULL) {
  model <- check_choice(model, "model", names(own_models))
  settings <- c(list(...), random_state = random_state %||% draw_seed())
  check_space(space, names(settings))
  call <- match.call()
  design <- design_from_call(call, parent.frame(), impute = imputes(settings))
  search <- python_object_given(
    "pysurvq.tune", new_estimator(own_models[[model]], settings, design),
    py_x(design), py_y(design),
    space = if (!is.null(space)) lapply(space, function(values) as.list(unique(values))),
    sample_weight = py_vector(design$weights), groups = design$cluster,
    weight_type = settings[["weight_type"]], cause = cause_label(cause, levels(design$cause)[-1]),
    censoring = design_censoring(censoring, design, design$rows),
    n_candidates = n_candidates, n_folds = n_folds, taus = py_vector(taus),
    horizon = as_time(horizon, design), confidence = confidence,
    random_state = settings$random_state, n_jobs = n_jobs
  )
  result <- new_result(call_python("rbridge.evaluation.describe_search", search), "pysurvq_search")
  result$best <- lapply(result$best, unlist)
  settings[names(result$best)] <- result$best
  call <- call[names(call) %in% c("", "formula", data_arguments)]
  call[[1]] <- call("::", quote(pysurvq), as.name(model))
  result$fit <- finish_fit(python_attribute(search, "best_estimator_"), design, settings, call)
  result
}

#' @export
predict.pysurvq_search <- function(object, ...) {
  stats::predict(object$fit, ...)
}

check_space <- function(space, fixed) {
  if (is.null(space)) {
    return(invisible())
  }
  if (!is.list(space) || is.data.frame(space) || !rlang::is_named(space)) {
    refuse("`space` must be a named list of values to try, such as list(width = c(16, 64)).")
  }
  if (length(both <- intersect(names(space), fixed))) {
    refuse("`", both[1], "` is both a fixed setting and in `space`. Give it once.")
  }
}

#' Fit an oblique survival tree
#'
#' Fits a tree whose splits are sparse linear rules and whose leaves hold Cox scores. The tree that
#' [rules()] lists is the model that predicts. It is called like [survival::coxph()], and each
#' stratum of a `strata()` term gets its own baseline hazard.
#'
#' @inheritParams cnq
#' @inheritSection cnq Formulas
#' @section Settings:
#' Settings go by name to the Python class `pysurvq.NSOTree`, which holds their defaults. A fit
#' lists them all in `fit$settings`. The main ones are:
#' * `depth`: the most splits on any path.
#' * `routing`: `"hard"`, or `"soft"` as in the NSOTree paper.
#' * `leaves`: `"linear"`, or `"constant"` as in the paper.
#' * `penalty`: the strength of the sparsity penalty, or `"auto"` to choose it from the data.
#' * `ties`: `"efron"` or `"breslow"`.
#' * `random_state`: a seed. By default it is drawn from R, so [set.seed()] fixes a fit.
#'
#' @return A fit of class `"nsotree"` and `"pysurvq_fit"`, for [rules()],
#'   [predict()][predict.pysurvq_fit], [survfit()][survfit.pysurvq_fit] and the
#'   [other methods][fit-methods]. [saveRDS()] stores it whole, without the training rows.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' tree <- nsotree(Surv(time, status) ~ age + ph.ecog + strata(sex), data = lung)
#' tree
#' predict(tree, lung[1:3, ], times = 365)
#' @export
nsotree <- function(formula, data, weights, subset, na.action, cluster, ...,
                    x = FALSE, y = FALSE, model = FALSE) {
  fit_call("NSOTree", match.call(), parent.frame(), list(...), list(x = x, y = y, model = model))
}

#' Fit an oblique survival tree
#'
#' Fits a tree whose splits are sparse linear rules and whose leaves hold Cox scores. The tree that
#' [rules()] lists is the model that predicts. It is called like [survival::coxph()], and each
#' stratum of a `strata()` term gets its own baseline hazard. With competing risks, each cause gets
#' its own tree.
#'
#' @inheritParams cnq
#' @inheritSection cnq Formulas
#' @section Settings:
#' Settings go by name to the Python class `pysurvq.NSOTree`, which holds their defaults. A fit
#' lists them all in `fit$settings`. The main ones are:
#' * `leaves`: `"linear"` for a sparse Cox score in each leaf, or `"constant"` for risk groups.
#' * `max_leaves`, `max_terms`: the most leaves, and the most variables in one split.
#' * `depth`, `min_leaf`: the most splits on any path, and the fewest patients in a leaf.
#' * `unpenalized`: the variables or terms whose effects are not shrunk, such as a trial's arm.
#' * `missing`: `"impute"` to fit and predict with missing covariates.
#' * `weight_type`: `"frequency"` or `"sampling"`. By default whole numbers are counts.
#' * `ties`: `"efron"` or `"breslow"`.
#'
#' With these the tree is grown with nothing random. A number for `penalty`, or a change to
#' `routing`, `units`, `threshold`, `learning_rate`, `batch_size`, `early_stopping` or `device`,
#' asks for the gradient descent of the NSOTree paper instead. That starts from random splits, which
#' [set.seed()] or `random_state` fixes.
#'
#' @return A fit of class `"nsotree"` and `"pysurvq_fit"`, for [rules()],
#'   [predict()][predict.pysurvq_fit], [survfit()][survfit.pysurvq_fit] and the
#'   [other methods][fit-methods]. [saveRDS()] stores it whole, without the training rows.
#' @examplesIf pysurvq_available()
#' library(survival)
#' tree <- nsotree(Surv(time, status) ~ age + ph.ecog + strata(sex), data = lung)
#' tree
#' predict(tree, lung[1:3, ], times = 365, confidence = 0.95)
#' nsotree(Surv(time, status) ~ age + sex + ph.ecog, lung, leaves = "constant", max_leaves = 3)
#' @export
nsotree <- function(formula, data, weights, subset, na.action, cluster, ...,
                    x = FALSE, y = FALSE, model = FALSE) {
  fit_call("NSOTree", match.call(), parent.frame(), list(...), list(x = x, y = y, model = model))
}

#' Fit non-crossing survival-time quantiles
#'
#' Predicts each subject's whole distribution of survival time as quantiles that cannot cross.
#' Hazards are not assumed to be proportional. A flexible, shrunken regression is fitted first, and
#' an ensemble of small networks joins it where the data show that it misses something. It is called
#' like [survival::coxph()], and the defaults need no tuning.
#'
#' @section Formulas:
#' The left side is `Surv(time, status)`, with a status of 0/1, 1/2 or `FALSE`/`TRUE`. For competing
#' risks the status is a factor whose first level is censoring, and for delayed entry the left side
#' is `Surv(start, stop, status)`.
#'
#' The right side may use factors, `.`, interactions, functions such as `log()`,
#' `ns()` and `poly()`, and `cluster()`. What a term learns from the training data, such as knots,
#' levels or the mean in `I(age - mean(age))`, is reused for new data. `.` leaves out the columns
#' of the outcome, the weights, the strata and the cluster.
#'
#' `tt()`, `offset()`, `frailty()`, `pspline()` and `ridge()` are refused, as are left-censored
#' and interval-censored outcomes. Only [nsotree()] takes `strata()`.
#' A factor may have up to 100 levels.
#'
#' @section Settings:
#' Settings go by name to the Python class `pysurvq.CNQ`, which holds their defaults. A fit lists
#' them all in `fit$settings`. The main ones are:
#' * `backbone`: `"auto"`; `"regression"` for the regression alone; or `"mlp"`, `"kan"`,
#'   `"transformer"` or `"transkan"` for networks alone.
#' * `unpenalized`: the variables or terms whose effects are not shrunk, such as a trial's arm.
#' * `shrinkage`: a factor that divides the prior variance of the regression's terms.
#' * `missing`: `"impute"` to fit and predict with missing covariates.
#' * `weight_type`: `"frequency"` or `"sampling"`. By default whole numbers are counts.
#' * `loss`: `"portnoy"`, or `"ipcw"` to reproduce the CNQ paper. `"ipcw"` is biased when subjects
#'   are still free of the event at the end of follow-up.
#' * `n_members`, `width`, `depth`, `dropout`: the ensemble and its networks.
#' * `learning_rate`, `weight_decay`, `batch_size`, `max_steps`, `patience`: training.
#' * `device`: `"cpu"` or `"cuda"`.
#' * `random_state`: a seed. By default it is drawn from R, so [set.seed()] fixes a fit.
#'
#' @param formula A formula such as `Surv(time, status) ~ age + sex`.
#' @param data A data frame.
#' @param weights Weights of 0 or more, looked up in `data` first. Weight 0 drops a row.
#' @param subset The rows to use, looked up in `data` first. Terms learn from these rows only.
#' @param na.action What to do with rows that lack a covariate: [na.omit()] by default, or
#'   [na.exclude()] or [na.fail()]. With `missing = "impute"` they are kept. A missing time,
#'   status, weight or cluster is an error.
#' @param cluster Labels of subjects, whose rows stay together in every internal split. The same
#'   as a `cluster()` term.
#' @param ... Settings of the model, by name. See below.
#' @param x,y,model Whether to store the design matrix, the outcome and the model frame in the fit
#'   under these names, as `coxph()` does. No method needs them, and they are patients' records,
#'   which [saveRDS()] would then write too.
#' @return A fit of class `"cnq"` and `"pysurvq_fit"`, for [predict()][predict.pysurvq_fit],
#'   [survfit()][survfit.pysurvq_fit] and the [other methods][fit-methods]. [saveRDS()] stores it
#'   whole, without the training rows.
#' @examplesIf pysurvq_available()
#' library(survival)
#' set.seed(1)
#' fit <- cnq(Surv(time, status) ~ age + sex + ph.ecog, data = lung)
#' summary(fit)
#' predict(fit, lung[1:3, ], taus = c(0.25, 0.5), confidence = 0.95)
#' @export
cnq <- function(formula, data, weights, subset, na.action, cluster, ...,
                x = FALSE, y = FALSE, model = FALSE) {
  fit_call("CNQ", match.call(), parent.frame(), list(...), list(x = x, y = y, model = model))
}

#' Read a tree
#'
#' @description
#' `print()` shows a tree from [nsotree()] as text, with a table that leads from a leaf's score to
#' survival. `rules()` lists its nodes, and `coef()` gives the same rules as numbers.
#' `predict(type = "leaf")` gives each row's leaf.
#'
#' Rules are in the variables' own units, with every digit that the model holds, so following them
#' by hand gives the model's predictions. `[stage=III or IV]` is 1 for those levels and otherwise 0.
#' `min()` and `max()` cap a variable that had outliers in training.
#'
#' On the training rows the log-rank tests are only descriptive, because the splits were fitted to
#' those rows. On `newdata` that the tree has not seen, they are valid tests.
#'
#' @param fit,object,x A fit from [nsotree()].
#' @param newdata Rows with covariates and outcomes, to describe in place of the training rows.
#'   Rows with a missing covariate are left out, unless the fit imputes.
#' @param weights A weight for each row of `newdata`.
#' @param cause With competing risks, each cause has its own tree. This is the label or number of
#'   one; by default all are listed.
#' @param depth How many levels of splits to show. By default all of them, or 3 if the tree has more
#'   than 16 leaves.
#' @param times The times of the table of survival. By default a few round ones.
#' @param ... Not used.
#' @return
#' `rules()` gives a data frame with a row per node:
#' * `cause`, with competing risks.
#' * `node`, `parent` (0 for the root), `depth`, and the number of `leaves` at or below it.
#' * `condition`: what sends a patient of the parent here.
#' * `patients`, their `rows` and `events`, and `median` survival, which is `Inf` if it is not
#'   reached.
#' * For a split: `split`, the condition of its second child, and the `logrank` statistic and
#'   `p_value` that compare its two children, within strata.
#' * For a leaf: its `log_hazard`, as a formula.
#' * `data`: `"training (descriptive)"` or `"new"`.
#'
#' `coef()` gives a row per `node` and `term`, with the node's `role`, the `coefficient`, and the
#' caps `low` and `high`. A leaf's terms sum to its log hazard. A split's sum to less than 0 for its
#' first child.
#' @seealso [plot()][autoplot.nsotree] to draw the tree.
#' @examplesIf pysurvq_available()
#' library(survival)
#' training <- rotterdam$pid %% 3 > 0
#' tree <- nsotree(
#'   Surv(dtime, death) ~ age + size + nodes + pgr, rotterdam,
#'   subset = training, leaves = "constant", max_leaves = 4
#' )
#' print(tree, times = c(2, 5) * 365)
#' head(rules(tree, rotterdam[!training, ]), 3)
#' head(coef(tree))
#' @export
rules <- function(fit, newdata = NULL, weights = NULL, cause = NULL) {
  if (!inherits(fit, "nsotree")) refuse("`fit` must come from nsotree().")
  do.call(call_method, c(
    list(fit, "rules"), rows_to_describe(fit, newdata, weights),
    list(cause = fit_cause(fit, cause))
  ))
}

rows_to_describe <- function(fit, newdata, weights) {
  if (is.null(newdata)) {
    if (!is.null(weights)) refuse("`weights` are for `newdata`. Training rows keep their own.")
    return(list())
  }
  design <- new_design(fit, newdata, outcome = TRUE, weights = weights)
  if (nrow(design$x) == 0) refuse("`newdata` has no complete rows.")
  list(py_x(design), py_y(design), py_vector(design$weights), py_vector(design$cluster))
}

#' @rdname rules
#' @export
coef.nsotree <- function(object, cause = NULL, ...) {
  check_dots(...)
  call_method(object, "coefficients", cause = fit_cause(object, cause))
}

#' @rdname rules
#' @export
print.nsotree <- function(x, depth = NULL, times = NULL, cause = NULL, ...) {
  text <- call_method(
    x, "_text", depth, py_vector(as_time(times, x)), fit_cause(x, cause),
    as.list(x$blueprint$strata)
  )
  writeLines(c(describe_fit(x), "", text))
  invisible(x)
}

#' Read a tree
#'
#' @description
#' `rules()` lists the nodes of a tree from [nsotree()], `coef()` gives the same rules as numbers,
#' and `print()` shows the top levels as text. `predict(type = "leaf")` gives each row's leaf.
#'
#' Rules are in the variables' own units, with every digit that the model holds, so following them
#' by hand gives the model's predictions. `[sex=female]` is 1 for that level and otherwise 0.
#' `min()` and `max()` cap a variable that had outliers in training.
#'
#' On the training rows the log-rank tests are only descriptive, because the splits were fitted to
#' those rows. On `newdata` that the tree has not seen, they are valid tests.
#'
#' @param fit,object,x A fit from [nsotree()].
#' @param newdata Rows with covariates and outcomes, to describe in place of the training rows.
#'   Rows with a missing covariate are left out.
#' @param weights A weight for each row of `newdata`.
#' @param depth How many levels of splits to show.
#' @param ... Not used.
#' @return
#' `rules()` gives a data frame with a row per node:
#' * `node`, `parent` (0 for the root), `depth`, and the number of `leaves` at or below it.
#' * `condition`: what sends a patient of the parent here.
#' * `patients`, `events` and `median` survival, which is `Inf` if it is not reached.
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
#' set.seed(1)
#' training <- rotterdam$pid %% 3 > 0
#' tree <- nsotree(Surv(dtime, death) ~ age + nodes + pgr, rotterdam, subset = training)
#' print(tree, depth = 2)
#' head(rules(tree, rotterdam[!training, ]), 3)
#' head(coef(tree))
#' @export
rules <- function(fit, newdata = NULL, weights = NULL) {
  if (!inherits(fit, "nsotree")) refuse("`fit` must come from nsotree().")
  do.call(call_method, c(list(fit, "rules"), rows_to_describe(fit, newdata, weights)))
}

rows_to_describe <- function(fit, newdata, weights) {
  if (is.null(newdata)) {
    if (!is.null(weights)) refuse("`weights` are for `newdata`. Training rows keep their own.")
    return(list())
  }
  design <- new_design(fit, newdata, outcome = TRUE, weights = weights)
  if (nrow(design$x) == 0) refuse("`newdata` has no complete rows.")
  list(py_x(design), py_y(design), py_vector(design$weights))
}

#' @rdname rules
#' @export
coef.nsotree <- function(object, ...) {
  check_dots(...)
  call_method(object, "coefficients")
}

#' @rdname rules
#' @export
print.nsotree <- function(x, depth = 3, ...) {
  writeLines(c(describe_fit(x), "", call_method(x, "to_text", depth)))
  invisible(x)
}

#' Standard methods of a fit
#'
#' What R's model functions give for a fit from [cnq()] or [nsotree()]. [update()] works too.
#'
#' @param x,object,formula A fit.
#' @param data The rows to code. The default is the training rows.
#' @param ... Not used.
#' @return
#' * `print()` returns the fit, invisibly.
#' * `nobs()` gives the number of rows used. For a Cox model it gives the events, which are
#'   `fit$nevent` here.
#' * `formula()` and `terms()` have any `.` written out.
#' * `fitted()` gives the training rows' risk scores, `model.frame()` their variables, and
#'   `weights()` their weights or `NULL`.
#' * `model.matrix()` gives the matrix that the Python model takes, with `NA` for an incomplete
#'   row of `data`. A stratified tree has a last column of stratum numbers.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- nsotree(Surv(time, status) ~ age + factor(sex), data = lung)
#' nobs(fit)
#' formula(fit)
#' model.matrix(fit, lung[5:7, ])
#' @name fit-methods
NULL

model_titles <- c(
  CNQ = "Non-crossing survival quantiles (CNQ)",
  NSOTree = "Oblique survival tree (NSOTree)",
  Recalibrated = "Recalibrated survival model"
)

#' @rdname fit-methods
#' @export
print.pysurvq_fit <- function(x, ...) {
  writeLines(describe_fit(x))
  invisible(x)
}

describe_fit <- function(fit) {
  changed <- fit$settings[setdiff(unlist(fit$changed), c("random_state", "strata"))]
  c(
    model_titles[[fit$kind]],
    if (!is.null(fit$call)) c("", "Call:", deparse(fit$call, nlines = 12)),
    "",
    sprintf(
      "n = %d, events = %d, follow-up to %s", fit$n, fit$nevent,
      paste(c(format(fit$max_time, digits = 6), fit$blueprint$outcome$coding$unit), collapse = " ")
    ),
    if (length(fit$na.action)) sprintf("(%s)", stats::naprint(fit$na.action)),
    if (length(fit[["causes"]])) {
      paste("Competing causes:", toString(sprintf("%s (%d)", fit$causes, fit$cause_events)))
    },
    if (start_of(fit) > 0) {
      sprintf("Delayed entry: predictions are given no event by time %.8g", start_of(fit))
    },
    if (length(fit$blueprint$strata)) paste("Strata:", length(fit$blueprint$strata)),
    if (length(changed)) {
      paste("Settings:", toString(paste(names(changed), "=", vapply(changed, as_typed, ""))))
    },
    if (any(nzchar(fit[["description"]]))) {
      rbind("", if (length(fit$causes)) sprintf("Cause '%s':", fit$causes), fit$description)
    }
  )
}

as_typed <- function(value) {
  deparse1(value, control = NULL)
}

#' @rdname fit-methods
#' @importFrom stats nobs
#' @export
nobs.pysurvq_fit <- function(object, ...) {
  object$n
}

#' @rdname fit-methods
#' @importFrom stats formula
#' @export
formula.pysurvq_fit <- function(x, ...) {
  typed <- x[["formula"]] %||% stats::getCall(x)[["formula"]]
  if ("." %in% all.names(typed)) write_formula(x$blueprint, environment(typed)) else typed
}

#' @rdname fit-methods
#' @importFrom stats terms
#' @export
terms.pysurvq_fit <- function(x, ...) {
  stats::terms(stats::formula(x), specials = c("strata", "cluster"))
}

#' @rdname fit-methods
#' @importFrom stats fitted
#' @export
fitted.pysurvq_fit <- function(object, ...) {
  stats::predict(object, type = "score")
}

#' @rdname fit-methods
#' @importFrom stats model.frame
#' @export
model.frame.pysurvq_fit <- function(formula, ...) {
  check_dots(...)
  rows <- training_rows(training_design(formula))
  stats::model.frame(stats::terms(formula), rows, na.action = stats::na.pass)
}

#' @rdname fit-methods
#' @importFrom stats weights
#' @export
weights.pysurvq_fit <- function(object, ...) {
  design <- training_design(object)
  if (!is.null(design$weights)) pad_rows(design$weights, design)
}

#' @importFrom stats coef
#' @export
coef.cnq <- function(object, ...) {
  refuse("A CNQ fit has no coefficients. See summary() and quantile_effects().")
}

#' @importFrom stats getCall
#' @export
getCall.pysurvq_fit <- function(x, ...) {
  training_of(x)$call %||% x$call %||%
    refuse("A model read by load_model() has no call or formula.")
}

#' @rdname fit-methods
#' @importFrom stats model.matrix
#' @export
model.matrix.pysurvq_fit <- function(object, data = NULL, ...) {
  check_dots(...)
  design <- new_design(object, data)
  x <- design$x
  if (!is.null(design$strata)) {
    x <- cbind(x, as.integer(design$strata))
    colnames(x)[ncol(x)] <- strata_column(design$blueprint)
  }
  label_rows(x, design, colnames(x))
}

library(survival)

lung_data <- transform(survival::lung, sex = factor(sex, labels = c("male", "female")))
lung_formula <- Surv(time, status) ~ age + sex + ph.ecog

cached <- function(make) {
  value <- NULL
  function() {
    if (is.null(value)) value <<- make()
    value
  }
}

lung_cnq <- cached(function() cnq(lung_formula, lung_data, random_state = 1))
lung_tree <- cached(function() nsotree(lung_formula, lung_data, random_state = 1))

# Both models with short training, for tests in which only the inputs matter.
quick_fitters <- list(
  cnq = function(...) do.call(cnq, list(..., max_steps = 10, random_state = 1)),
  nsotree = function(...) do.call(nsotree, list(..., max_steps = 10, depth = 2, random_state = 1))
)

lung_design <- function(formula = lung_formula, data = lung_data, ...) {
  build_design(formula, data, ...)
}

# What Python is given: two designs that agree on this give the same fit.
sent <- function(design) {
  design[c("x", "time", "event", "weights", "cluster", "strata")]
}

expect_refusal <- function(object, pattern) {
  expect_error({{ object }}, pattern, class = "pysurvq_error")
}

# Extracted from test-formula.R:152

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "pysurvq", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
library(splines)
encoding_of <- function(design) {
  python_object("pysurvq.data.covariates.Encoding.learn", py_x(design), every_level = TRUE)
}

# test -------------------------------------------------------------------------
data <- transform(veteran, grade = cut(karno, c(0, 40, 70, 100), ordered_result = TRUE))
formula <- Surv(time, status) ~ grade + factor(trt) + ns(age, 2) + I(age > 60) + prior * celltype
encoding <- encoding_of(lung_design(formula, data))
expect_equal(python_attribute(encoding, "ordered"), list("grade"))

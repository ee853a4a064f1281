# Extracted from test-inputs.R:25

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "pysurvq", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
with_columns <- function(...) {
  lung_design(data = do.call(transform, c(list(lung_data), eval(substitute(alist(...))))))
}

# test -------------------------------------------------------------------------
expect_refusal(lung_design(Surv(status, time) ~ age), "swapped.*Surv\\(time, status\\)")
expect_refusal(lung_design(Surv(time, status) ~ age, pbc), "161 other value.*`status == ")

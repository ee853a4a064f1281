library(testthat)
library(pysurvq)

test_check("pysurvq", stop_on_failure = TRUE)

# Extracted from test-contrasts.R:36

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "pysurvq", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
colon_deaths <- subset(colon, etype == 2 & rx != "Lev", c(time, status, rx, age, node4, extent))
colon_deaths$rx <- droplevels(colon_deaths$rx)

# test -------------------------------------------------------------------------
gain <- function(fit, ...) {
    group_contrast(fit, colon_deaths, rx, adjusted = TRUE, measure = "rmst", horizon = 2555, ...)
  }
formula <- Surv(time, status) ~ rx + age + node4 + extent
expect_refusal(gain(cnq(formula, colon_deaths, backbone = "regression")), "`unpenalized`")
fit <- cnq(formula, colon_deaths, backbone = "regression", unpenalized = "rx")
columns <- c("difference", "lower", "upper")
cox <- gain(coxph(formula, colon_deaths))
expect_lt(max(abs(summary(gain(fit))[columns] - summary(cox)[columns])), 30)

# Extracted from test-contrasts.R:80

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "pysurvq", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
colon_deaths <- subset(colon, etype == 2 & rx != "Lev", c(time, status, rx, age, node4, extent))
colon_deaths$rx <- droplevels(colon_deaths$rx)

# test -------------------------------------------------------------------------
data <- transform(
    mgus2[1:400, ],
    exit = age + ifelse(pstat == 1, ptime, futime) / 12,
    state = factor(ifelse(pstat == 1, 1, 2 * death), 0:2, c("censored", "pcm", "death"))
  )
fit <- cnq(Surv(age, exit, state) ~ sex + hgb, data, backbone = "regression", missing = "impute")
risks <- predict(fit, data, type = "incidence", times = 85, cause = "death", given = 70)
contrast <- group_contrast(fit, data, sex, measure = "risk", horizon = 85, cause = 2, given = 70)
expect_equal(contrast$difference, unname(diff(c(tapply(risks, data$sex, mean)))))
expect_refusal(group_contrast(fit, data, sex), "`cause` must be given")
residuals <- residual_table(fit, data, cause = "pcm")
expect_equal(residuals$event, data$state == "pcm")
expect_lt(abs(mean(residuals$martingale, na.rm = TRUE)), 0.02)
results <- list(
    contrast, residuals,
    quantile_effects(fit, data, "hgb", c(11, 14), cause = "death", given = 70),
    quantile_importance(fit, data, n_repeats = 1, cause = "death"),
    width_terciles(fit, data, cause = "death"),
    patient_profiles(fit, data[1:5, ], cause = "pcm", confidence = 0.95),
    project_events(fit, data[data$age > 70, ], 8, cutoff = 5, entry = -age, cause = "death")
  )

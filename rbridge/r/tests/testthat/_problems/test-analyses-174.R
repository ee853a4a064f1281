# Extracted from test-analyses.R:174

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "pysurvq", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
complete_lung <- lung_data[!is.na(lung_data$ph.ecog), ]
lung_weibull <- survreg(
  Surv(time, status) ~ splines::ns(age, 2) * sex + factor(ph.ecog > 0), lung_data
)
weibull_median <- function(data) {
  pmin(predict(lung_weibull, data, type = "quantile", p = 0.5), max(complete_lung$time))
}

# test -------------------------------------------------------------------------
fit <- lung_cnq()
results <- list(
    quantile_importance(list(a = fit, b = lung_weibull), lung_data, n_repeats = 1),
    group_contrast(fit, lung_data, sex),
    quantile_effects(fit, lung_data, "sex"),
    patient_profiles(fit, lung_data[12:15, ]),
    patient_profiles(fit, lung_data[1, 4:6], taus = 0.5),
    width_terciles(fit, lung_data),
    residual_table(fit, lung_data),
    ipcw_scores(fit, lung_data),
    project_events(fit, complete_lung, cutoff = 300),
    project_events(fit, complete_lung, 500, cutoff = 300)
  )
withr::local_pdf(NULL)
for (result in unserialize(serialize(results, NULL))) {
    expect_no_condition(drawn <- plot(result))
    expect_equal(nrow(drawn$data), nrow(result))
    expect_identical(class(summary(result)), "data.frame")
  }

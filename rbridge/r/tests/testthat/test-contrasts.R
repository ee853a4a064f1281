colon_deaths <- subset(colon, etype == 2 & rx != "Lev", c(time, status, rx, age, node4, extent))
colon_deaths$rx <- droplevels(colon_deaths$rx)

test_that("an adjusted risk difference and its band equal riskRegression's", {
  fit <- coxph(Surv(time, status) ~ rx + age + node4, colon_deaths, x = TRUE)
  times <- c(730, 1825)
  ours <- group_contrast(fit, colon_deaths, rx, adjusted = TRUE, measure = "risk", horizon = times)
  theirs <- riskRegression::ate(
    fit,
    treatment = "rx", data = colon_deaths, times = times, verbose = FALSE
  )$diffRisk
  expect_equal(ours$difference, theirs$estimate, tolerance = 1e-3)
  expect_equal(ours$upper - ours$lower, theirs$upper - theirs$lower, tolerance = 0.05)
})

test_that("an adjusted median is that of the mean curve, through every term of the variable", {
  fit <- coxph(Surv(time, status) ~ factor(node4) * age + rx, colon_deaths)
  result <- group_contrast(fit, colon_deaths, node4, taus = 0.25, adjusted = TRUE)
  quartiles <- sapply(0:1, function(value) {
    curves <- survfit(fit, transform(colon_deaths, node4 = value), se.fit = FALSE)
    curves$time[rowMeans(curves$surv) <= 0.75][1]
  })
  expect_equal(c(result$quantile_reference, result$quantile), quartiles)
  expect_refusal(group_contrast(fit, colon_deaths, age > 60, adjusted = TRUE), "'node4', 'age'")
})

test_that("an adjusted contrast is never silently shrunk", {
  gain <- function(fit, ...) {
    group_contrast(fit, colon_deaths, rx, adjusted = TRUE, measure = "rmst", horizon = 2555, ...)
  }
  formula <- Surv(time, status) ~ rx + age + node4 + extent
  expect_refusal(gain(cnq(formula, colon_deaths, backbone = "regression")), "`unpenalized`")
  fit <- cnq(formula, colon_deaths, backbone = "regression", unpenalized = "rx")
  columns <- c("difference", "lower", "upper")
  cox <- gain(coxph(formula, colon_deaths))
  gaps <- summary(gain(fit))[columns] - summary(cox)[columns]
  expect_lt(max(abs(gaps)), (cox$upper - cox$lower) / 6)
  refitted <- gain(fit, refit = TRUE, n_bootstrap = 3, random_state = 1)
  expect_gt(refitted$upper, refitted$difference)
  ridged <- coxph(Surv(time, status) ~ ridge(node4, age, theta = 50), colon_deaths)
  expect_warning(group_contrast(ridged, colon_deaths, node4, adjusted = TRUE), "biased towards 0")
})

test_that("arms that are strata are contrasted by their own curves", {
  formula <- Surv(time, status) ~ strata(rx)
  risks <- 1 - summary(survfit(formula, colon_deaths), times = 1825)$surv
  fit <- nsotree(Surv(time, status) ~ age + strata(rx), colon_deaths)
  result <- group_contrast(fit, colon_deaths, rx, adjusted = TRUE, measure = "risk", horizon = 1825)
  expect_equal(result$difference, diff(risks), tolerance = 0.03)
})

test_that("an effect sets a factor that some patients lack", {
  data <- transform(colon_deaths, rx = replace(as.character(rx), 1:30, NA))
  fit <- cnq(Surv(time, status) ~ rx + age, data, backbone = "regression", missing = "impute")
  result <- quantile_effects(fit, data, "rx", taus = 0.25)
  treated <- predict(fit, transform(data, rx = "Lev+5FU"), taus = 0.25)
  expect_equal(result$quantile[result$value == "Lev+5FU"], mean(treated))
})

test_that("a band has the error of the fit, and the horizon decides no contrast", {
  result <- group_contrast(coxph(Surv(futime, death) ~ trt, myeloid), myeloid, trt)
  expect_equal(is.na(result$difference), c(FALSE, FALSE, TRUE, TRUE, TRUE))
  expect_true(all(result$upper[1:2] - result$lower[1:2] > 50))
  drawn <- ggplot2::ggplot_build(autoplot(result))$data
  expect_lt(max(unlist(lapply(drawn, `[[`, "x"))), 0.3)
})

test_that("the band of an effect is that of survreg's own standard error", {
  fit <- survreg(Surv(time, status) ~ age + sex, lung_data)
  ours <- quantile_effects(fit, lung_data[1, ], "age", 60, taus = 0.25)
  theirs <- predict(fit, transform(lung_data[1, ], age = 60), "uquantile", p = 0.25, se.fit = TRUE)
  limits <- exp(unname(theirs$fit) + qnorm(c(0.025, 0.975)) * unname(theirs$se.fit))
  expect_equal(c(ours$lower, ours$upper), limits, tolerance = 0.01)
})

test_that("every analysis takes a cause, delayed entry and incomplete rows", {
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
  withr::local_pdf(NULL)
  for (result in results) expect_no_condition(plot(result))
})

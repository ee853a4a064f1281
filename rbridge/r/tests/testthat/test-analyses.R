complete_lung <- lung_data[!is.na(lung_data$ph.ecog), ]
lung_weibull <- survreg(
  Surv(time, status) ~ splines::ns(age, 2) * sex + factor(ph.ecog > 0), lung_data
)

# survreg's own quantiles, capped at the end of follow-up.
weibull_median <- function(data) {
  pmin(predict(lung_weibull, data, type = "quantile", p = 0.5), max(complete_lung$time))
}

test_that("importance permutes a variable through its splines, levels and interactions", {
  set.seed(1)
  n <- 3000
  data <- data.frame(x = rnorm(n), g = sample(c("a", "b", "c"), n, TRUE), noise = rnorm(n))
  slope <- c(a = -1, b = 0, c = 1)
  data$time <- exp(slope[data$g] * data$x + rnorm(n))
  fit <- survreg(Surv(time) ~ poly(x, 2) * g + noise, data, dist = "lognormal")
  result <- quantile_importance(fit, data, taus = 0.5)
  expect_setequal(result$variable, c("x", "g", "noise"))

  loss <- function(changed) mean(abs(log(data$time) - predict(fit, changed, type = "lp"))) / 2
  for (name in c("x", "g", "noise")) {
    rises <- replicate(10, loss(replace(data, name, list(sample(data[[name]])))) - loss(data))
    expect_lt(abs(result$importance[result$variable == name] - mean(rises)), 0.01)
  }
})

test_that("importance shows several models, follows set.seed() and outlives a failing model", {
  fits <- list(
    cnq = lung_cnq(), tree = lung_tree(), cox = coxph(Surv(time, status) ~ age, lung_data),
    broken = coxph(Surv(time, status) ~ meal.cal, lung_data)
  )
  run <- function() {
    set.seed(1)
    sets <- list(both = c("sex", "ph.ecog"), "age")
    quantile_importance(fits, lung_data[1:6], sets, n_repeats = 1)
  }
  expect_warning(result <- run(), "'broken' failed.*meal.cal")
  expect_identical(suppressWarnings(run()), result)
  expect_setequal(result$model, c("cnq", "tree", "cox"))
  expect_equal(subset(result, model == "cox" & variable == "both")$importance, rep(0, 5))
  expect_output(print(result), "tau=0.9.*1 row\\(s\\) with a missing covariate")
  expect_error(quantile_importance(lung_cnq(), lung_data, "wt.loss"), "'age', 'sex', 'ph.ecog'")
})

test_that("effects equal survreg's own predictions on changed data", {
  by_age <- quantile_effects(lung_weibull, lung_data, "age", c(50, 70), taus = 0.5)
  expected <- sapply(c(50, 70), function(a) mean(weibull_median(transform(complete_lung, age = a))))
  expect_equal(by_age$quantile, expected)
  by_sex <- quantile_effects(lung_weibull, lung_data, "sex", taus = 0.5, weights = age)
  expect_equal(as.character(by_sex$value), c("male", "female"))
  women <- weibull_median(transform(complete_lung, sex = "female"))
  expect_equal(by_sex$quantile[2], weighted.mean(women, complete_lung$age))
  expect_error(quantile_effects(lung_cnq(), lung_data, "sex", "Male"), "level 'Male'")
  expect_error(quantile_effects(lung_cnq(), lung_data, "sex", 1), "`values` is numeric")
  expect_error(quantile_effects(lung_cnq(), lung_data, age), "in quotes")
})

test_that("a contrast is the difference of mean quantiles, however the groups are given", {
  result <- group_contrast(lung_weibull, lung_data, sex, taus = 0.5, random_state = 1)
  means <- tapply(weibull_median(complete_lung), complete_lung$sex, mean)
  expect_equal(result$difference, means[["female"]] - means[["male"]])
  for (groups in list("sex", ~sex, lung_data$sex)) {
    same <- group_contrast(lung_weibull, lung_data, groups, taus = 0.5, random_state = 1)
    expect_identical(summary(same)[-1], summary(result)[-1])
  }
  flipped <- group_contrast(lung_weibull, lung_data, sex == "female", reference = TRUE, taus = 0.5)
  expect_equal(flipped$difference, -result$difference)
  expect_equal(c(result$by, flipped$by), c("sex", 'sex == "female"'))
  expect_output(print(group_contrast(lung_cnq(), lung_data, wt.loss > 5)), "14 row.* no group")
  expect_error(group_contrast(lung_cnq(), lung_data, age), "distinct values")
})

test_that("refitting gives bands like those of the model's draws, and keeps the estimate", {
  contrast <- function(...) {
    group_contrast(lung_cnq(), lung_data, sex, taus = 0.5, n_bootstrap = 8, random_state = 1, ...)
  }
  fixed <- contrast()
  refitted <- contrast(refit = TRUE)
  expect_equal(refitted$difference, fixed$difference)
  expect_lt(abs(log((refitted$upper - refitted$lower) / (fixed$upper - fixed$lower))), log(2))
  expect_error(group_contrast(lung_cnq(), lung_data[1:50, ], sex, refit = TRUE), "training data")
})

test_that("profiles keep a row with a missing covariate in place", {
  patients <- lung_data[12:15, ]
  result <- patient_profiles(lung_cnq(), patients, taus = c(0.5, 0.9))
  expect_equal(result$patient, rep(rownames(patients), each = 2))
  expect_equal(result$quantile, c(t(predict(lung_cnq(), patients, taus = c(0.5, 0.9)))))
  expect_equal(result$time[c(1, 7)], patients$time[c(1, 4)])
  expect_output(print(result), "tau=0.5 tau=0.9")
  alone <- patient_profiles(lung_cnq(), patients[1, c("age", "sex", "ph.ecog")], labels = sex)
  expect_named(alone, c("patient", "tau", "quantile", "follow_up"))
  expect_equal(unique(alone$patient), as.character(patients$sex[1]))
})

test_that("a table of residuals matches coxph's, with incomplete rows in place", {
  fit <- coxph(lung_formula, lung_data, ties = "breslow", na.action = na.exclude)
  result <- residual_table(fit, lung_data)
  expect_equal(result$martingale, unname(residuals(fit)))
  expect_equal(result$deviance, unname(residuals(fit, "deviance")))
})

test_that("the paper's scores weight events by the censoring of training", {
  train <- transform(lung_data[1:150, ], time = time + (1:150) / 1000)
  test <- lung_data[151:228, ]
  fit <- survreg(Surv(time, status) ~ age + sex, train)
  censoring <- survfit(Surv(time, status == 1) ~ 1, train)
  weights <- (test$status == 2) / stepfun(censoring$time, c(1, censoring$surv))(test$time)
  errors <- log(test$time) - log(predict(fit, test, type = "quantile", p = 0.5))
  result <- ipcw_scores(fit, test, taus = 0.5)
  expect_equal(result$ipcw_pinball, weighted.mean(abs(errors), weights) / 2)
  expect_equal(result$effective_sample_size, sum(weights)^2 / sum(weights^2))
  expect_gt(ipcw_scores(fit, test, truncate = 50)$effective_sample_size, result[[5]])

  saved <- unserialize(serialize(lung_cnq(), NULL))
  expect_error(ipcw_scores(saved, test), "Give `training`")
  training <- with(complete_lung, Surv(time, status))
  expect_equal(ipcw_scores(saved, test, training), ipcw_scores(lung_cnq(), test))
})

test_that("terciles split the rows by the width of the interval", {
  result <- width_terciles(lung_cnq(), lung_data, horizon = 600)
  ends <- pmin(predict(lung_cnq(), complete_lung, taus = c(0.1, 0.9)), 600)
  expect_equal(weighted.mean(result$width, result$n), mean(ends[, 2] - ends[, 1]))
  expect_equal(sum(result$events), sum(complete_lung$status == 2))
})

test_that("a projection adds each subject's conditional risk under survfit's curves", {
  fit <- coxph(Surv(time, status) ~ age + sex, lung_data)
  trial <- transform(lung_data[1:40, ], start = seq(0, 195, 5))
  result <- project_events(fit, trial, 500, cutoff = 300, entry = start, dropout = 0)
  at_risk <- trial[trial$start + trial$time > 300, ]
  curves <- survfit(fit, at_risk)
  risks <- sapply(seq_len(nrow(at_risk)), function(i) {
    survival <- summary(curves[i], times = c(300, 500) - at_risk$start[i])$surv
    1 - survival[2] / survival[1]
  })
  ended <- function(by) sum(trial$status == 2 & trial$start + trial$time <= by)
  expect_equal(result$model, c("coxph", "Weibull"))
  expect_equal(result$expected[1], ended(300) + sum(risks))
  expect_equal(result$observed[1], ended(500))
})

test_that("a projection is open about follow-up, missing covariates and dates", {
  project <- function(data, ...) project_events(lung_cnq(), data, c(500, 2000), cutoff = 300, ...)
  history <- with(lung_data, Surv(time, status))
  expect_warning(result <- project(complete_lung), "only up to time 1022")
  expect_equal(is.na(result$expected), c(FALSE, TRUE, FALSE, FALSE))
  leaving <- project_events(lung_cnq(), complete_lung, 500, cutoff = 300, dropout = history)
  staying <- project_events(lung_cnq(), complete_lung, 500, cutoff = 300, dropout = 0)
  expect_true(all(leaving$expected < staying$expected))
  expect_false(any(grepl("exact", attr(staying, "notes"))))
  expect_error(project(lung_data), "missing covariate, such as row '14'")
  expect_error(project(complete_lung, entry = as.Date("2020-01-01")), "holds dates")
})

test_that("each plot draws its table, after the result has been saved", {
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
})

test_that("an outcome of censored patients alone keeps the 1/2 coding of training", {
  cox <- coxph(Surv(time, status) ~ age + sex, lung_data)
  expect_false(any(patient_profiles(cox, lung_data[3, ])$event))
  for (fit in list(cox, lung_cnq())) {
    expect_false(any(patient_profiles(fit, lung_data[3, ], outcome = Surv(time, status))$event))
  }
})

test_that("a profile predicts once", {
  calls <- 0
  original <- predict_fit
  local_mocked_bindings(predict_fit = function(...) {
    calls <<- calls + 1
    original(...)
  })
  patient_profiles(lung_cnq(), lung_data[12:15, ])
  expect_equal(calls, 1)
})

test_that("importance counts whole weights as patients, and weights censoring as asked", {
  data <- transform(complete_lung, count = 1 + seq_along(time) %% 3)
  fit <- coxph(lung_formula, data)
  run <- function(...) quantile_importance(fit, ..., taus = 0.5, random_state = 1)
  counted <- suppressMessages(run(data, weights = count))
  expect_equal(summary(counted), summary(run(data[rep(seq_len(nrow(data)), data$count), ])))
  sampled <- run(data, weights = count, weight_type = "sampling")
  expect_true(all(sampled$upper - sampled$lower > counted$upper - counted$lower))
  cut <- transform(data, time = pmin(time, 200 + 900 * (sex == "male") + age))
  cut$status[cut$time < data$time] <- 1
  expect_output(print(run(cut)), "Censoring depends on the covariates")
  expect_output(print(run(cut, censoring = ~sex)), "Censoring depends on the covariates")
  expect_output(print(run(cut, censoring = "kaplan-meier")), "as asked")
})

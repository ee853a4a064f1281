# Every kind of fit that is accepted, held against its own package's predictions on shuffled rows.

times <- c(100, 250, 400)
old <- na.omit(lung_data[c("time", "status", "age", "sex", "ph.ecog", "wt.loss", "inst")])
old <- transform(
  old,
  ecog = factor(pmin(ph.ecog, 2), labels = c("active", "restricted", "in bed")),
  w = 0.5 + seq_along(time) %% 3, start = pmin(time - 1, 3 * (age - 39)), dead = status - 1
)
# Shuffled, with one level absent, and the other factor's levels in another order.
new <- withr::with_seed(1, old[sample(which(old$ecog != "restricted"), 12), ])
given <- transform(new, sex = factor(sex, c("female", "male")), ecog = as.character(ecog))

mgus <- transform(
  mgus2[1:400, c("age", "sex", "ptime", "pstat", "futime", "death")],
  time = ifelse(pstat == 1, ptime, futime), code = ifelse(pstat == 1, 1, 2 * death)
)
mgus$event <- factor(mgus$code, 0:2, c("censor", "pcm", "death"))

method <- function(object, name, ...) run_python(object, name, list(...), convert = FALSE)
distribution_of <- function(fit, data, ...) predict_fit(fit, data, ...)$distribution
survival_of <- function(distribution, at = times, ...) {
  call_method(distribution, "survival", py_vector(at), ...)
}
by_row <- function(data, one) t(vapply(seq_len(nrow(data)), function(i) one(data[i, ]), times))

test_that("coxph fits give the curves and standard errors of survfit", {
  fits <- list(
    coxph(Surv(time, status) ~ splines::ns(age, 3) + sex * wt.loss + ecog, old),
    coxph(Surv(time, status) ~ pspline(age) + ecog + strata(sex), old),
    coxph(Surv(time, status) ~ age + ecog, old, ties = "breslow"),
    coxph(Surv(time, status) ~ scale(age) + ecog + strata(sex), old, weights = ceiling(w)),
    coxph(Surv(start, time, status) ~ age + I(wt.loss > 5) + strata(sex), old),
    coxph(Surv(time, status) ~ age + ridge(wt.loss, theta = 5), old, subset = age > 45),
    coxph(Surv(time, status) ~ age + strata(sex), old, ties = "exact", y = FALSE)
  )
  for (fit in fits) {
    label <- deparse1(fit$call)
    curves <- function(row) summary(suppressWarnings(survfit(fit, row)), times)
    predicted <- distribution_of(fit, given)
    expect_equal(survival_of(predicted), by_row(new, \(row) curves(row)$surv), label = label)
    limits <- survival_of(predicted, confidence = 0.95)
    spread <- log(log(limits[[2]]) / log(limits[[3]])) / (2 * qnorm(0.975))
    theirs <- by_row(new, \(row) with(curves(row), std.err / surv / cumhaz))
    expect_lt(max(abs(spread / theirs - 1)), 0.15, label = label)
  }
})

# survfit() itself loses such contrasts in new data, so the reference is the default coding.
test_that("contrasts change no prediction", {
  coded <- old
  contrasts(coded$ecog) <- contr.helmert(3)
  plain <- survival_of(distribution_of(coxph(Surv(time, status) ~ ecog + strata(sex), old), new))
  fits <- list(
    coxph(Surv(time, status) ~ C(ecog, contr.sum) + strata(sex), old),
    coxph(Surv(time, status) ~ C(ecog, base = 2) + strata(sex), old),
    coxph(Surv(time, status) ~ ecog + strata(sex), coded)
  )
  for (fit in fits) {
    expect_equal(survival_of(distribution_of(fit, given), confidence = 0.9)[[1]], plain)
    expect_equal(survival_of(distribution_of(fit, given[1, ])), plain[1, , drop = FALSE])
  }
})

test_that("survreg fits give the quantiles and standard errors of predict", {
  fits <- list(
    survreg(Surv(time, status) ~ poly(age, 2) + C(ecog, contr.sum), old),
    survreg(Surv(time, status) ~ age + ecog + strata(sex), old, dist = "lognormal", weights = w),
    survreg(Surv(time, status) ~ age + sex, old, dist = "exponential", cluster = inst),
    survreg(Surv(time, status) ~ age + sex, old, dist = "loglogistic", scale = 0.5)
  )
  for (fit in fits) {
    label <- deparse1(fit$call)
    theirs <- suppressWarnings(predict(fit, new, type = "uquantile", p = 1:2 / 5, se.fit = TRUE))
    ours <- call_method(distribution_of(fit, given), "quantiles", 1:2 / 5, confidence = 0.95)
    expect_equal(log(ours[[1]]), unname(theirs$fit), label = label)
    spread <- log(ours[[3]] / ours[[2]]) / (2 * qnorm(0.975))
    expect_lt(max(abs(spread / theirs$se.fit - 1), na.rm = TRUE), 0.15, label = label)
  }
})

test_that("crq fits give the quantiles of their coefficients", {
  taus <- c(0.1, 0.25, 0.5, 0.75, 0.9)
  fit <- quantreg::crq(
    Surv(log(time), status) ~ age + C(ecog, contr.sum),
    data = old, method = "Portnoy"
  )
  theirs <- model.matrix(~ age + C(ecog, contr.sum), new) %*% coef(fit, taus)
  ours <- call_method(distribution_of(fit, given), "quantiles", taus[1:3])
  expect_equal(ours, unname(t(apply(exp(theirs), 1, sort, na.last = TRUE)))[, 1:3])
})

test_that("fits with a predictRisk method give their own package's curves", {
  formula <- Surv(time, dead) ~ age + sex + ecog
  at <- function(steps, curves) cbind(1, curves)[, findInterval(times, steps) + 1]
  cph <- rms::cph(Surv(time, dead) ~ rms::rcs(age, 3) + sex, old, x = TRUE, y = TRUE)
  ranger <- ranger::ranger(formula, old, num.trees = 10, num.threads = 1, seed = 1)
  rfsrc <- randomForestSRC::rfsrc(formula, old, ntree = 10, seed = -1)
  flexible <- flexsurv::flexsurvreg(
    Surv(time, dead) ~ log(age) + ecog + shape(sex),
    data = old, dist = "weibull"
  )
  theirs <- list(
    rms::survest(cph, new, times = times)$surv,
    at(ranger$unique.death.times, predict(ranger, new, num.threads = 1)$survival),
    at(rfsrc$time.interest, predict(rfsrc, new)$survival),
    by_row(new, \(row) summary(flexible, row, t = times, ci = FALSE, tidy = TRUE)$est)
  )
  fits <- name_fits(list(cph, ranger, rfsrc, flexible))
  for (k in seq_along(fits)) {
    label <- names(fits)[k]
    peer_of(fits[[k]])
    expect_true(is_training_data(fits[[k]], list(time = old$time, event = old$dead)), label = label)
    ours <- survival_of(distribution_of(fits[[k]], given, times))
    expect_equal(ours, unname(theirs[[k]]), label = label, tolerance = 1e-6)
    alone <- survival_of(distribution_of(fits[[k]], given[2, ], times))
    expect_equal(alone, ours[2, , drop = FALSE], label = label)
    expect_false(is_training_data(fits[[k]], list(time = new$time, event = new$dead)))
    expect_error(predict_fit(fits[[k]], new[names(new) != "age"]), "lacks the column.*'age'")
  }
  expect_equal(shared_outcome(fits, new)$event, new$dead)
})

test_that("fits to competing risks give their own package's incidences", {
  Hist <- prodlim::Hist # nolint: object_name_linter.
  csc <- riskRegression::CSC(Hist(time, event, cens.code = "censor") ~ age + sex, mgus)
  fgr <- riskRegression::FGR(Hist(time, code) ~ age + sex, mgus, cause = 2)
  forest <- randomForestSRC::rfsrc(Surv(time, code) ~ age + sex, mgus, ntree = 10, seed = -1)
  rows <- mgus[c(9, 3, 200, 1), ]
  months <- c(24, 60, 120)
  theirs <- list(
    death = predict(csc, rows, months, cause = "death")$absRisk,
    `2` = predict(fgr, rows, months),
    `2` = predict(forest, rows)$cif[, findInterval(months, forest$time.interest), 2]
  )
  fits <- list(csc, fgr, forest)
  reordered <- transform(rows, sex = factor(sex, c("M", "F")))
  for (k in seq_along(fits)) {
    predicted <- distribution_of(fits[[k]], reordered)
    incidence <- method(predicted, "of_cause", names(theirs)[k])
    expect_equal(1 - survival_of(incidence, months), unname(theirs[[k]]))
    expect_error(method(incidence, "given", 12), "counted from time 0")
    expect_equal(as.integer(fitted_outcome(fits[[k]], rows)$cause) - 1, rows$code)
  }
  expect_identical(lapply(fits, fit_causes), list(c("pcm", "death"), "2", c("1", "2")))
  curved <- riskRegression::FGR(Hist(time, code) ~ scale(age), mgus, cause = 2)
  expect_error(predict_fit(curved, rows), "anew from the rows")
})

test_that("a status of 1 alone keeps the meaning that it had in training", {
  censored <- lung_data[3, ]
  event_of <- function(fit, row = censored) fitted_outcome(fit, row)$event
  named <- function(fit) {
    coding <- status_coding(list(fit))
    read_outcome(quote(Surv(time, status)), baseenv(), censored, coding)$event
  }
  for (fit in list(coxph(Surv(time, status) ~ age, old), survreg(Surv(time, status) ~ age, old))) {
    expect_equal(c(event_of(fit), named(fit)), c(0, 0))
  }
  expect_equal(named(lung_cnq()), 0)
  expect_equal(event_of(coxph(Surv(time, dead) ~ age, old), old[old$dead == 1, ][1, ]), 1)
  gone <- old
  fit <- coxph(Surv(time, status) ~ age, gone)
  rm(gone)
  expect_refusal(event_of(fit), "Every status is 1")
  expect_equal(event_of(fit, lung_data[2:3, ]), c(1, 0))
  expect_error(survival_of(distribution_of(fit, new), confidence = 0.9), "model = TRUE")
})

test_that("a fit to anything but time or its log is refused by name", {
  logged <- transform(old, y = log(time), log_years = 1 + log1p(time / 365))
  normal <- function(formula) survreg(formula, logged, dist = "gaussian")
  refused <- list(
    `log1p\\(time\\)` = normal(Surv(log1p(time), status) ~ age),
    `sqrt\\(time\\)` = survreg(Surv(sqrt(time), status) ~ age, old),
    `log\\(time \\+ 1\\)` = normal(Surv(log(time + 1), status) ~ age),
    `log\\(time, 10\\)` = coxph(Surv(log(time, 10), status) ~ age, old),
    `'y'` = survreg(Surv(y, status) ~ age, logged, dist = "gaussian"),
    `'y'` = quantreg::crq(Surv(y, status) ~ age, data = logged, method = "Portnoy"),
    `'log_years'` = normal(Surv(log_years, status) ~ age)
  )
  for (k in seq_along(refused)) {
    expect_error(predict_fit(refused[[k]], new), paste0(names(refused)[k], ".*not a time"))
  }
  years <- survreg(Surv(log(time / 365), status) ~ age, old, dist = "gaussian")
  expect_equal(
    call_method(distribution_of(years, new), "quantiles", py_vector(0.3))[, 1],
    unname(exp(predict(years, new, type = "quantile", p = 0.3)))
  )
})

test_that("data that changed since the fit are noticed", {
  for (method in c("Portnoy", "PengHuang")) {
    d <- old
    fit <- quantreg::crq(Surv(log(time), status) ~ age + sex, data = d, method = method)
    d$time <- d$time / 365
    expect_error(predict_fit(fit, new), "has changed")
  }
  d <- old
  fit <- coxph(Surv(time, status) ~ age + strata(sex), d)
  d$sex <- rev(d$sex)
  expect_error(predict_fit(fit, new), "has changed")
  d$sex[] <- "male"
  expect_error(predict_fit(fit, new), "has changed")
  formula <- Surv(time, dead) ~ age
  forest <- ranger::ranger(formula, old, num.trees = 2, num.threads = 1)
  formula <- Surv(time / 365, dead) ~ age
  expect_refusal(validate_models(forest, new), "no formula")
})

test_that("fits that would be misread are refused by name", {
  multi <- coxph(Surv(time, event) ~ age, mgus, id = seq_along(time))
  expect_error(predict_fit(multi, mgus), "multi-state coxph.*CSC")
  rows <- finegray(Surv(time, event) ~ age, mgus)
  weighted <- coxph(Surv(fgstart, fgstop, fgstatus) ~ age, rows, weights = fgwt)
  expect_error(predict_fit(weighted, mgus), "finegray.*FGR")
  forest <- randomForestSRC::rfsrc(Surv(time, status) ~ age, old, ntree = 2)
  expect_error(predict_fit(forest, new), "status 1/2 for two causes")
  expect_error(predict_fit(glm(dead ~ age, binomial, old), new), "glm.*predicted_risks")
  expect_error(predict_fit(lm(time ~ age, old), new), "class 'lm'")
})

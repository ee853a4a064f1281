# The peers that run in R, at their packages' defaults. `x` is a numeric matrix.

fit_survreg <- function(x, time, event) {
  survival::survreg(survival::Surv(time, event) ~ ., data.frame(x, time, event))
}

# For the breast cancer cohorts. Its skewed counts are logged first, as a statistician would.
fit_spline_cox <- function(x, time, event) {
  survival::coxph(
    survival::Surv(time, event) ~ splines::ns(age, 3) + splines::ns(log(nodes), 3) +
      splines::ns(log1p(pgr), 3) + splines::ns(log1p(er), 3) + size + grade + meno + hormon,
    data.frame(x, time, event)
  )
}

# Cox models that give a log hazard ratio. Each has a fit_ and a score_ function.
fit_glmnet <- function(x, time, event, seed, alpha) {
  withr::with_seed(seed, {
    glmnet::cv.glmnet(x, survival::Surv(time, event), family = "cox", alpha = alpha)
  })
}

score_glmnet <- function(fit, x) {
  as.vector(stats::predict(fit, x, s = "lambda.min"))
}

# A smooth of each column that has enough values, chosen by REML.
fit_gam <- function(x, time, event, seed) {
  data <- data.frame(x)
  n_values <- vapply(data, \(column) length(unique(column)), 0)
  terms <- ifelse(n_values > 10, sprintf("s(%s, k = 6)", names(data)), names(data))[n_values > 1]
  mgcv::gam(
    stats::reformulate(terms, "time"),
    family = mgcv::cox.ph(), data = cbind(data, time), weights = as.double(event), method = "REML"
  )
}

score_gam <- function(fit, x) {
  as.vector(stats::predict(fit, data.frame(x)))
}

# Out-of-bag predictions are work that we do not do, and change no other prediction.
fit_grf <- function(x, time, event, seed, threads) {
  grf::survival_forest(
    x, time, event,
    seed = seed, num.threads = threads, compute.oob.predictions = FALSE
  )
}

predict_grf <- function(fit, x, threads) {
  predicted <- stats::predict(fit, x, num.threads = threads)
  list(times = predicted$failure.times, survival = predicted$predictions)
}

fit_rfsrc <- function(x, time, event, seed, threads) {
  withr::local_options(rf.cores = threads, mc.cores = threads)
  data <- data.frame(x, time, event = as.integer(event))
  # The out-of-bag error, which is not used, takes time quadratic in the rows.
  randomForestSRC::rfsrc(Surv(time, event) ~ ., data, seed = -1 - seed, perf.type = "none")
}

predict_rfsrc <- function(fit, x, threads) {
  withr::local_options(rf.cores = threads, mc.cores = threads)
  predicted <- stats::predict(fit, data.frame(x))
  list(times = predicted$time.interest, survival = predicted$survival)
}

# Competing risks, with `status` 0 for censoring. Each gives (rows, times) incidences of `cause`.
incidence_csc <- function(x, time, status, cause, x_new, times, seed) {
  Hist <- prodlim::Hist # nolint: object_name_linter. CSC() looks for it beside the formula.
  formula <- stats::reformulate(names(data.frame(x)), quote(Hist(time, status)))
  fit <- riskRegression::CSC(formula, data.frame(x, time, status), ties = "breslow")
  riskRegression::predictRisk(fit, data.frame(x_new), times, cause = cause)
}

incidence_fine_gray <- function(x, time, status, cause, x_new, times, seed) {
  # crr() overflows on a column as far from 0 as a calendar year.
  fit <- cmprsk::crr(time, status, scale(x, scale = FALSE), failcode = cause, variance = FALSE)
  steps <- stats::predict(fit, scale(x_new, colMeans(x), scale = FALSE))
  t(rbind(0, steps[, -1])[findInterval(times, steps[, 1]) + 1, , drop = FALSE])
}

incidence_rfsrc <- function(x, time, status, cause, x_new, times, seed) {
  withr::local_options(rf.cores = 1, mc.cores = 1)
  predicted <- stats::predict(fit_rfsrc(x, time, status, seed, 1), data.frame(x_new))
  cbind(0, predicted$cif[, , cause])[, findInterval(times, predicted$time.interest) + 1]
}

# Five imputations from the covariates, learned on the training rows, with a Cox model of each.
predict_mice_cox <- function(x, time, event, x_new, seed) {
  is_new <- rep(c(FALSE, TRUE), c(nrow(x), nrow(x_new)))
  imputed <- mice::mice(data.frame(rbind(x, x_new)), ignore = is_new, seed = seed, print = FALSE)
  curves <- lapply(mice::complete(imputed, "all"), function(rows) {
    data <- cbind(rows[!is_new, ], time, event)
    fit <- survival::coxph(survival::Surv(time, event) ~ ., data, model = TRUE)
    survival::survfit(fit, rows[is_new, ], se.fit = FALSE)
  })
  total <- Reduce(`+`, lapply(curves, \(curve) t(curve$surv)))
  list(times = curves[[1]]$time, survival = total / length(curves))
}

# Timed here, so that moving data between the languages does not count against grf.
time_grf <- function(x, time, event, x_new, seed, threads) {
  seconds <- system.time(
    curves <- predict_grf(fit_grf(x, time, event, seed, threads), x_new, threads)
  )
  c(curves, seconds = seconds[["elapsed"]])
}

time_grf_fit <- function(x, time, event, seed, threads) {
  system.time(fit_grf(x, time, event, seed, threads))[["elapsed"]]
}

# Uno's concordance up to `horizon`, or Harrell's if that is NULL.
time_concordance <- function(time, event, risk, horizon) {
  formula <- survival::Surv(time, event) ~ risk
  weighting <- if (is.null(horizon)) "n" else "n/G2"
  system.time(
    survival::concordance(formula, ymax = horizon, timewt = weighting, reverse = TRUE)
  )[["elapsed"]]
}

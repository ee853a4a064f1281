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

# Out-of-bag predictions change no other prediction, so only the timed fits make them.
fit_grf <- function(x, time, event, seed, threads, out_of_bag = FALSE) {
  grf::survival_forest(
    x, time, event,
    seed = seed, num.threads = threads, compute.oob.predictions = out_of_bag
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

# Timed here, so that moving data between the languages does not count against grf.
time_grf <- function(x, time, event, x_new, seed, threads) {
  seconds <- system.time(
    curves <- predict_grf(fit_grf(x, time, event, seed, threads, TRUE), x_new, threads)
  )
  c(curves, seconds = seconds[["elapsed"]])
}

time_grf_fit <- function(x, time, event, seed, threads) {
  system.time(fit_grf(x, time, event, seed, threads, TRUE))[["elapsed"]]
}

# Uno's concordance up to `horizon`, or Harrell's if that is NULL.
time_concordance <- function(time, event, risk, horizon) {
  formula <- survival::Surv(time, event) ~ risk
  weighting <- if (is.null(horizon)) "n" else "n/G2"
  system.time(
    survival::concordance(formula, ymax = horizon, timewt = weighting, reverse = TRUE)
  )[["elapsed"]]
}

taus <- c(0.1, 0.25, 0.5)
cohort <- transform(lung_data, event = status - 1, w = 1 + seq_along(time) %% 3, inst = NULL)
cohort$id <- seq_len(nrow(cohort)) %/% 2
quick <- list("cnq", max_steps = 20)

weighted <- cached(function() {
  compare_models(
    Surv(time, status) ~ age + sex + cluster(id), cohort,
    models = list(
      "coxph", "crq",
      splines = list("coxph", ~ splines::ns(age, 2) + strata(sex) + wt.loss, ties = "breslow"),
      lognormal = list("survreg", ~ . + ph.karno, dist = "lognormal")
    ),
    weights = w, n_folds = 2, taus = taus, horizon = 500, random_state = 1
  )
})

test_that("each split's score is that of the same call made directly in R", {
  result <- weighted()
  used <- sort(unlist(result$splits[[1]]))
  for (k in 1:2) {
    train <- cohort[result$splits[[k]]$train, ]
    test <- cohort[result$splits[[k]]$test, ]
    cox <- coxph(Surv(time, status) ~ age + sex, train, weights = w)
    splines <- coxph(
      Surv(time, status) ~ splines::ns(age, 2) + strata(sex) + wt.loss, train,
      weights = w, ties = "breslow"
    )
    lognormal <- survreg(
      Surv(time, status) ~ age + sex + ph.karno, train,
      weights = w, dist = "lognormal"
    )
    crq <- quantreg::crq(
      Surv(log(time), status) ~ age + sex,
      data = train, weights = w, method = "Portnoy"
    )
    direct <- list(
      coxph = survfit_quantiles(cox, test, taus),
      splines = survfit_quantiles(splines, test, taus),
      lognormal = predict(lognormal, test, type = "quantile", p = taus),
      crq = t(apply(exp(model.matrix(~ age + sex, test) %*% coef(crq, taus)), 1, sort))
    )
    folds <- result$folds[result$folds$split == k, ]
    for (model in names(direct)) {
      expected <- with(cohort[used, ], pinball_by_hand(
        time, event, direct[[model]], taus, 500, match(result$splits[[k]]$test, used), w
      ))
      expect_equal(folds$pinball[folds$model == model], expected, label = model)
    }
    harrell <- concordance(
      Surv(time, status) ~ predict(cox, test), test,
      weights = w, reverse = TRUE
    )
    expect_equal(folds$concordance[folds$model == "coxph"], harrell$concordance)
  }
})

test_that("rows incomplete for any model are dropped for all, and subjects stay whole", {
  result <- weighted()
  incomplete <- is.na(cohort$wt.loss) | is.na(cohort$ph.karno)
  expect_identical(result$n_dropped, sum(incomplete))
  expect_output(print(result), paste(sum(incomplete), "row\\(s\\) with a missing covariate"))
  for (split in result$splits) {
    expect_setequal(c(split$train, split$test), which(!incomplete))
    expect_length(intersect(cohort$id[split$train], cohort$id[split$test]), 0)
  }
})

test_that("our models get the knots of each training set, and their own settings", {
  formula <- Surv(time, status) ~ splines::ns(age, 3) + sex
  result <- compare_models(
    formula, cohort, list(c(quick, random_state = 7)),
    test_size = 0.4, taus = taus, horizon = 500
  )
  split <- result$splits[[1]]
  fit <- cnq(formula, cohort[split$train, ], max_steps = 20, random_state = 7)
  quantiles <- predict(fit, cohort[split$test, ], taus = taus)
  expected <- pinball_by_hand(cohort$time, cohort$event, quantiles, taus, 500, split$test)
  expect_equal(score_of(result, "cnq", "pinball"), expected, tolerance = 1e-5)
})

test_that("a seed fixes the result, on any number of workers", {
  run <- function(...) {
    models <- list(quick, list("nsotree", max_steps = 10), "coxph")
    compare_models(lung_formula, cohort, models, n_folds = 2, ...)$scores
  }
  first <- withr::with_seed(1, run())
  expect_identical(withr::with_seed(1, run(n_jobs = 2)), first)
  expect_identical(run(random_state = withr::with_seed(1, draw_seed())), first)
  expect_false(identical(withr::with_seed(2, run()), first))
})

test_that("a level that one patient has fails no split", {
  odd <- transform(cohort, `ECOG score` = paste("grade", ph.ecog), check.names = FALSE)
  odd <- odd[!is.na(odd$ph.ecog), ]
  models <- list(
    quick, "coxph", "survreg",
    text = list("coxph", ~ `ECOG score` + pspline(age))
  )
  result <- suppressWarnings(compare_models(
    Surv(time, status) ~ poly(age, 2) + factor(ph.ecog), odd, models,
    n_folds = 2, random_state = 1
  ))
  expect_identical(nrow(result$failures), 0L)
  expect_false(anyNA(summary(result)$pinball))
})

test_that("no covariate, or a factor with one level, fails no model", {
  for (formula in list(Surv(time, status) ~ 1, Surv(time, status) ~ sex)) {
    result <- compare_models(formula, cohort, list(quick, "coxph"), subset = sex == "male")
    expect_equal(summary(result)$concordance, rep(0.5, 3))
  }
})

test_that("na.fail refuses rows that any model lacks", {
  compare <- function(...) compare_models(..., data = cohort, na.action = na.fail)
  expect_refusal(compare(lung_formula), "missing values in 'ph.ecog' \\(1\\)")
  expect_refusal(compare(Surv(time, status) ~ age, list(coxph = ~wt.loss)), "models' \\(14\\)")
})

test_that("a crash of crq is a failed split, and the other models are kept", {
  heavy <- withr::with_seed(1, {
    x <- cbind(matrix(rnorm(2400), 600), matrix(runif(18000) < 0.02, 600))
    time <- exp(x[, 1] + rnorm(600))
    censoring <- runif(600, 0, 0.22)
    data.frame(x, time = pmin(time, censoring), status = time <= censoring)
  })
  models <- list(list("crq", method = "PengHuang"), list("coxph", ~X1))
  expect_warning(
    result <- compare_models(
      Surv(time, status) ~ ., heavy, models,
      test_size = 1 / 6, random_state = 1
    ),
    "crq crashed"
  )
  expect_identical(score_of(result, "crq", "failed"), 1L)
  expect_gt(score_of(result, "coxph", "concordance"), 0.7)
})

test_that("strata() never becomes a covariate", {
  models <- c("cnq", "crq", "coxph", "nsotree")
  result <- suppressWarnings(
    compare_models(Surv(time, status) ~ age + strata(sex), cohort, models, n_folds = 2)
  )
  expect_setequal(result$failures$model, c("cnq", "crq"))
  expect_match(result$failures$message, "does not take strata")
})

test_that("a warning of coxph is noted under its name", {
  separated <- transform(cohort, safe = status == 1 & time > 300)
  expect_warning(
    compare_models(Surv(time, status) ~ safe, separated, list(cox = "coxph"), n_folds = 2),
    "'cox'.*may be infinite"
  )
})

test_that("mistakes in `models` are named before anything is fitted", {
  compare <- function(models) compare_models(lung_formula, cohort, models)
  expect_error(compare("cox"), "one of 'cnq'.*\"cox\"")
  expect_error(compare(character()), "`models` must be names")
  expect_error(compare(c("cnq", "cnq")), "'cnq' twice")
  expect_error(compare(list(coxph(lung_formula, cohort))), "validate_models")
  expect_error(compare(list(cnq = list(backbon = "kan"))), "Did you mean `backbone`")
  expect_error(compare(list(coxph = list(dist = "t"))), "no setting `dist`")
  expect_error(compare(list(crq = list(tau = 0.5))), "no setting `tau`")
  expect_error(compare(list(coxph = ~ age + agee)), "'coxph'.*'agee'")
  expect_error(compare(list(coxph = ~ age + offset(w))), "offset")
  expect_error(compare(list(coxph = ~ age + time)), "'time'.*outcome")
  expect_error(compare(list(crq = Surv(log(time), status) ~ age)), "`scale`")
  expect_error(compare(list(coxph = ~ age + cluster(id))), "shared `formula`")
})

test_that("a formula may name its columns as data$column", {
  d <- cohort
  run <- function(formula) compare_models(formula, d, "coxph", n_folds = 2, random_state = 1)$scores
  expect_identical(run(Surv(d$time, d$status) ~ d$age + d$sex), run(Surv(time, status) ~ age + sex))
})

test_that("a fold with no comparable pair is left out of the mean, with a note", {
  few <- transform(cohort, status = rank(time, ties.method = "first") %in% c(20, 40, 60, 80))
  result <- suppressWarnings(compare_models(Surv(time, status) ~ age, few, "coxph"))
  by_fold <- result$folds$concordance[result$folds$model == "coxph"]
  expect_identical(sum(is.na(by_fold)), 1L)
  expect_equal(score_of(result, "coxph", "concordance"), mean(by_fold, na.rm = TRUE))
  expect_match(result$notes, "mean of the others", all = FALSE)
})

test_that("the right model wins although one arm is followed less long", {
  trial <- withr::with_seed(1, {
    x <- rnorm(1500)
    new <- runif(1500) < 0.5
    time <- rexp(1500, 0.25 * exp(0.5 * x - 1.2 * new))
    end <- ifelse(new, runif(1500, 0.5, 2.5), runif(1500, 3, 8))
    data.frame(x, arm = ifelse(new, "new", "old"), time = pmin(time, end), status = time <= end)
  })
  best <- function(...) {
    models <- list(right = "coxph", without = list("coxph", ~x))
    result <- compare_models(Surv(time, status) ~ x + arm, trial, models, n_folds = 2, ...)
    summary(result)$model[1]
  }
  expect_identical(best(), "right")
  expect_identical(best(censoring = ~arm), "right")
  expect_identical(best(censoring = "kaplan-meier"), "without")
})

test_that("a cause, delayed entry and subgroups reach the scores", {
  mgus <- transform(
    survival::mgus2[1:500, ],
    years = ifelse(pstat == 1, ptime, futime) / 12,
    end = factor(ifelse(pstat == 1, 1, 2 * death), 0:2, c("none", "pcm", "death"))
  )
  formula <- Surv(age, age + years, end) ~ sex
  expect_error(compare_models(formula, mgus, "coxph"), "`cause`.*'death'")
  result <- suppressWarnings(
    compare_models(formula, mgus, "coxph", n_folds = 2, cause = 2, by = sex, time = 5)
  )
  expect_identical(summary(result)$model, c("coxph", "Aalen-Johansen"))
  expect_gt(score_of(result, "coxph", "auc"), 0.6)
  expect_named(result$by, c("F", "M"))
})

test_that("plots draw the tables as they are", {
  result <- unserialize(serialize(weighted(), NULL))
  drawn <- function(layer, ...) ggplot2::layer_data(autoplot(result, ...), layer)
  of_metric <- function(table) table$estimate[table$metric == "ibs"]
  expect_setequal(drawn(2, metrics = "ibs")$x, of_metric(result$scores))
  expect_setequal(drawn(2, type = "differences", metrics = "ibs")$x, of_metric(result$gaps))
  expect_setequal(drawn(3, type = "calibration")$y, result$calibration$observed)
  expect_setequal(drawn(3, type = "levels")$y, result$levels$observed)
  expect_setequal(drawn(1, type = "brier")$y, result$brier$brier)
  expect_error(autoplot(result, metrics = "area"), "`metrics` must be one of")
  withr::local_pdf(NULL)
  expect_s3_class(plot(result), "ggplot")
})

# The peers of compare_models() and validate_models() on the data that real studies have.

mgus <- with(mgus2[1:500, ], data.frame(
  age, sex, hgb,
  time = ifelse(pstat == 1, ptime, futime),
  event = factor(ifelse(pstat == 1, 1, 2 * death), 0:2, c("censor", "pcm", "death"))
))
mgus <- transform(mgus, dead = event != "censor", exit = age + time / 12)
regression <- list("cnq", backbone = "regression")

# The scores of one split, and those of `fit_to(train)` validated on its test rows.
expect_same_concordance <- function(result, model, data, fit_to, ...) {
  split <- result$splits[[1]]
  direct <- suppressWarnings(validate_models(
    list(direct = fit_to(data[split$train, ])), data[split$test, ],
    horizon = result$horizon, time = result$time, ...
  ))
  expect_equal(
    score_of(result, model, "concordance"), score_of(direct, "direct", "concordance"),
    tolerance = 0.005, label = model
  )
}

test_that("with competing risks, the peers are cause-specific Cox and Fine-Gray", {
  Hist <- prodlim::Hist # nolint: object_name_linter.
  result <- suppressWarnings(compare_models(
    Surv(time, event) ~ age + sex, mgus, c("coxph", "finegray", "survreg", "crq"),
    cause = "death", test_size = 0.4, random_state = 1
  ))
  expect_setequal(result$failures$model, c("survreg", "crq"))
  expect_match(result$failures$message, "(survreg|CRQ) does not take an outcome with competing")
  csc <- function(train) {
    riskRegression::CSC(Hist(time, event, cens.code = "censor") ~ age + sex, train)
  }
  fgr <- function(train) {
    riskRegression::FGR(Hist(time, event, cens.code = "censor") ~ age + sex, train, cause = "death")
  }
  expect_same_concordance(result, "coxph", mgus, csc, cause = "death")
  expect_same_concordance(result, "finegray", mgus, fgr, cause = "death")
})

test_that("a forest's numbered causes are matched to the labels of the other fits", {
  d <- transform(mgus, code = c(0, 2, 1)[event])
  forest <- randomForestSRC::rfsrc(Surv(time, code) ~ age + sex, d, ntree = 5, seed = -1)
  ours <- cnq(Surv(time, event) ~ age + sex, d, backbone = "regression")
  brier <- function(...) {
    score_of(suppressWarnings(validate_models(..., d, time = 60)), "rfsrc", "brier")
  }
  expect_equal(brier(list(forest, ours), cause = "death"), brier(forest, cause = 1))
})

test_that("the coxph peer is fitted with the entry times", {
  result <- suppressWarnings(compare_models(
    Surv(age, exit, dead) ~ sex + hgb, mgus, c("coxph", "survreg", "crq"),
    test_size = 0.4, random_state = 1
  ))
  expect_match(result$failures$message, "does not take an outcome with delayed entry")
  expect_setequal(result$failures$model, c("survreg", "crq"))
  fit_to <- function(train) coxph(Surv(age, exit, dead) ~ sex + hgb, train)
  expect_same_concordance(result, "coxph", mgus, fit_to)
})

test_that("the default models suit the outcome, and leave out a slow crq with a message", {
  defaults <- function(formula, data = mgus) names(read_models(NULL, build_design(formula, data)))
  expect_identical(defaults(Surv(time, dead) ~ age), c("cnq", "nsotree", "coxph", "crq"))
  expect_identical(defaults(Surv(time, event) ~ age), c("cnq", "nsotree", "coxph", "finegray"))
  expect_identical(defaults(Surv(age, exit, dead) ~ sex), c("cnq", "nsotree", "coxph"))
  large <- mgus[rep(1:500, 40), ]
  expect_message(kept <- defaults(Surv(time, dead) ~ age, large), "crq is left out")
  expect_identical(kept, c("cnq", "nsotree", "coxph"))
  expect_message(read_models("crq", build_design(Surv(time, dead) ~ age, large)), "crq is slow")
})

test_that("when one model imputes, its peers do too and no row is dropped", {
  gaps <- transform(mgus, hgb = replace(hgb, seq_along(hgb) %% 5 == 0, NA))
  models <- list(
    c(regression, missing = "impute"), "coxph", "survreg",
    curved = list("coxph", ~ splines::ns(age, 2) + hgb + strata(sex))
  )
  compare <- function(data, models) {
    compare_models(Surv(time, dead) ~ age + sex + hgb, data, models, n_folds = 2, random_state = 1)
  }
  expect_message(result <- compare(gaps, models), "'coxph', 'survreg', 'curved' will impute")
  expect_identical(c(result$n_dropped, nrow(result$failures)), c(0L, 0L))
  without <- compare(gaps, list(list("coxph", ~ age + sex, missing = "impute")))
  expect_gt(score_of(result, "coxph", "concordance"), score_of(without, "coxph", "concordance"))
  strict <- list(list("coxph", missing = "impute"), list("survreg", missing = "error"))
  expect_identical(suppressWarnings(compare(gaps, strict))$n_dropped, sum(is.na(gaps$hgb)))
})

test_that("how a column is named or written changes no score", {
  d <- mgus[c("time", "dead", "age", "sex")]
  scores <- function(formula, data = d, models = c("coxph", "survreg")) {
    compare_models(formula, data, models, n_folds = 2, random_state = 1)$scores$estimate
  }
  plain <- scores(Surv(time, dead) ~ age + sex)
  expect_equal(scores(Surv(d$time, d$dead) ~ d$age + d$sex), plain)
  renamed <- setNames(d, c("time", "dead", "(weights)", "sex"))
  expect_equal(scores(Surv(time, dead) ~ ., renamed), plain)
  own <- list(list("coxph", ~ d$age + d$sex), "survreg")
  expect_equal(scores(Surv(time, dead) ~ age + sex, models = own), plain)
})

test_that("predicted risks score as the model that they came from, whichever rows are dropped", {
  cox <- coxph(Surv(time, dead) ~ age + sex, mgus[1:250, ])
  new <- tibble::as_tibble(mgus[251:500, ])
  risks <- 1 - t(summary(survfit(cox, new), c(24, 60))$surv)
  risks[7, 1] <- NA
  new$age[20] <- NA
  new$w <- rep(c(0, 1, 1, 1, 1), 50)
  models <- list(cox = cox, table = predicted_risks(risks[, 2:1], c(60, 24)))
  result <- suppressWarnings(validate_models(models, new, weights = w, time = 60))
  for (metric in c("auc", "ipa", "slope", "observed_expected")) {
    expect_equal(score_of(result, "table", metric), score_of(result, "cox", metric), label = metric)
  }
  expect_identical(result$n_dropped, 2L)
  expect_true(is.na(score_of(result, "table", "pinball")))
  expect_match(result$notes, "only at time 24, 60", all = FALSE)
  expect_refusal(validate_models(models, new[1:9, ]), "250 rows, but `newdata` has 9")
  expect_refusal(validate_models(models["table"], new), "outcome = Surv")
  expect_refusal(predicted_risks(100 * risks, c(24, 60)), "percentages")
})

complete_lung <- transform(lung_data[-14, all.vars(lung_formula)], status = status - 1)

test_that("riskRegression scores both models, and refits them to cross-validate", {
  decades <- function(age) age / 10
  fits <- list(
    cnq = pysurvq::cnq(Surv(time, status) ~ decades(age) + sex + ph.ecog, complete_lung),
    tree = pysurvq::nsotree(lung_formula, complete_lung, max_steps = 10, depth = 2),
    cox = coxph(Surv(time, status) ~ age + sex + ph.ecog, complete_lung, x = TRUE)
  )
  brier <- function(models, ...) {
    score <- riskRegression::Score(
      models, Surv(time, status) ~ 1, complete_lung,
      times = 365, metrics = "brier", null.model = FALSE, progress.bar = NULL, verbose = 0, ...
    )
    score$Brier$score$Brier
  }
  apparent <- brier(fits)
  risks <- 1 - predict(fits$cnq, complete_lung, times = 365)
  expect_equal(apparent[1], brier(list(risks = unname(risks))))
  validated <- brier(fits, split.method = "cv3", B = 1, seed = 1)
  expect_true(all(validated != apparent))
  expect_lt(max(abs(validated - validated[3])), 0.02)
})

test_that("parsnip fits and predicts with both engines", {
  specs <- list(
    parsnip::mlp(hidden_units = 8), parsnip::decision_tree(tree_depth = 1 + 1)
  )
  weights <- hardhat::importance_weights(rep(1:2, 114))
  rows <- lung_data[13:15, ]
  for (spec in specs) {
    spec <- parsnip::set_engine(spec, "pysurvq", max_steps = 10)
    spec <- parsnip::set_mode(spec, "censored regression")
    wrapped <- parsnip::fit(spec, lung_formula, lung_data, case_weights = weights)
    fit <- parsnip::extract_fit_engine(wrapped)
    expect_equal(weights(fit), rep(1:2, 114)[-14])
    expect_equal(
      predict(wrapped, rows, type = "time")$.pred_time, unname(predict(fit, rows, horizon = 1022))
    )
    curve <- predict(wrapped, rows, type = "survival", eval_time = c(300, 100))$.pred[[3]]
    expect_equal(curve$.eval_time, c(300, 100))
    expect_equal(curve$.pred_survival, unname(predict(fit, rows, times = c(300, 100))[3, ]))
    quantiles <- predict(wrapped, rows, type = "quantile", quantile_levels = 0.5)$.pred_quantile
    expect_equal(as.vector(as.matrix(quantiles)), as.vector(predict(fit, rows, taus = 0.5)))
  }
  expect_equal(fit$settings$depth, 2)
  expect_equal(
    predict(wrapped, rows, type = "linear_pred")$.pred_linear_pred,
    -unname(predict(fit, rows, type = "lp"))
  )
  expect_equal(
    predict(wrapped, rows, type = "linear_pred", increasing = FALSE)$.pred_linear_pred,
    unname(predict(fit, rows, type = "lp"))
  )
  outcome <- Surv(complete_lung$time, complete_lung$status)
  from_xy <- parsnip::fit_xy(spec, complete_lung[c("age", "sex")], outcome)
  expect_equal(colnames(model.matrix(from_xy$fit)), c("age", "sex=female"))
})

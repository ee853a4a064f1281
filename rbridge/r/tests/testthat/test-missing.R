gappy_formula <- Surv(time, status == 2) ~ log(bili) + splines::ns(copper, 2) + poly(chol, 2) +
  factor(stage) + sex * platelet

test_that("with imputation only a missing stratum drops a row", {
  design <- lung_design(Surv(time, status) ~ meal.cal + strata(inst), impute = TRUE)
  expect_equal(design$rows, which(!is.na(lung$inst)))
  expect_equal(design$x[, 1], lung$meal.cal[design$rows])
  new <- data.frame(meal.cal = c(NA, 900), inst = c(1, NA))
  expect_equal(new_design(design, new)$complete, c(TRUE, FALSE))
})

test_that("a missing number is still 0 in its interaction with another level", {
  design <- lung_design(Surv(time, status) ~ wt.loss:sex, impute = TRUE)
  expect_equal(design$x[1, ], c(`wt.loss:sex=male` = NA, `wt.loss:sex=female` = 0))
})

for (model in names(quick_fitters)) {
  fit_with <- quick_fitters[[model]]
  fit <- fit_with(gappy_formula, pbc, missing = "impute")

  test_that(paste(model, "fits and predicts every row when it imputes"), {
    expect_equal(nobs(fit), 418)
    survival <- predict(fit, pbc, times = 1000)
    expect_false(anyNA(survival))
    expect_equal(predict(fit, times = 1000), survival)
    for (row in c(1, 313, 334)) {
      expect_equal(predict(fit, pbc[row, ], times = 1000)[1], survival[row], tolerance = 1e-5)
    }
    expect_warning(predict(fit, transform(pbc[1, ], bili = NA)), "'log\\(bili\\)'.*no missing")
    expect_refusal(
      fit_with(gappy_formula, transform(pbc, platelet = NA), missing = "impute"),
      "'platelet'.*missing in every row"
    )
    expect_refusal(fit_with(lung_formula, lung_data, missing = "mean"), "`missing` must be")
  })

  test_that(paste(model, "saves its imputation"), {
    expected <- predict(fit, pbc)
    expect_equal(predict(unserialize(serialize(fit, NULL)), pbc), expected)
    loaded <- load_model(save_model(fit, withr::local_tempfile()))
    expect_equal(predict(loaded, model.matrix(fit, pbc)), expected)
  })
}

test_that("a loaded model takes a factor, or its indicators by name or position", {
  fit <- quick_fitters$cnq(Surv(time, status) ~ celltype + karno, veteran)
  loaded <- load_model(save_model(fit, withr::local_tempfile()))
  expected <- predict(fit, veteran)
  x <- model.matrix(fit, veteran)
  expect_equal(predict(loaded, veteran), expected)
  expect_equal(predict(loaded, x[, 4:1]), expected)
  expect_equal(call_method(loaded, "predict_quantiles", unname(x)), unname(expected))
  x[1, 1:2] <- 1
  expect_refusal(predict(loaded, x), "'celltype=smallcell'.*at most one 1")
})

test_that("analyses and comparisons pass incomplete rows to a model that imputes", {
  formula <- Surv(time, status) ~ sex + meal.cal
  fit <- quick_fitters$cnq(formula, lung_data, missing = "impute")
  expect_equal(concordance(fit)$n, 228)
  expect_false(anyNA(residuals(fit, newdata = lung_data)))
  expect_equal(ncol(survfit(fit, lung_data[1:5, ])$surv), 5)
  expect_no_match(attr(quantile_importance(fit, lung_data), "notes"), "missing")
  model <- list(imputing = list("cnq", missing = "impute", max_steps = 10))
  result <- compare_models(formula, lung_data, model, n_folds = 2, random_state = 1)
  expect_equal(sort(unlist(lapply(result$splits, `[[`, "test"))), 1:228)
  expect_identical(nrow(result$failures), 0L)
})

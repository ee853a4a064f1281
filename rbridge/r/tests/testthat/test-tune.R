search <- cached(function() {
  tune(
    lung_formula, lung_data,
    space = list(learning_rate = c(0.003, 0.03), backbone = "mlp"), max_steps = 20,
    subset = age > 45, n_folds = 2, horizon = 500, random_state = 1
  )
})

test_that("a candidate's loss is the one that compare_models() gives on the same folds", {
  table <- summary(search())
  models <- lapply(table$learning_rate, function(rate) {
    list("cnq", backbone = "mlp", learning_rate = rate, max_steps = 20, random_state = 1)
  })
  compared <- compare_models(
    lung_formula, lung_data, stats::setNames(models, c("first", "second")),
    subset = age > 45, n_folds = 2, horizon = 500, random_state = 1
  )
  expect_equal(score_of(compared, "first", "pinball"), table$pinball[1])
  expect_equal(score_of(compared, "second", "pinball"), table$pinball[2])
  expect_lt(table$pinball[1], table$pinball[2])
})

test_that("the best fit is an ordinary one, which its call repeats", {
  result <- search()
  expect_identical(result$best$learning_rate, summary(result)$learning_rate[1])
  direct <- cnq(
    lung_formula, lung_data,
    subset = age > 45, max_steps = 20, random_state = 1,
    backbone = "mlp", learning_rate = result$best$learning_rate
  )
  expect_identical(predict(result$fit), predict(direct))
  expect_identical(predict(eval(result$fit$call)), predict(direct))
  restored <- unserialize(serialize(result, NULL))
  expect_identical(predict(restored, lung_data), predict(direct, lung_data))
  validated <- validate_models(list(tuned = result, direct = direct), lung_data, n_bootstrap = 0)
  expect_equal(score_of(validated, "tuned", "pinball"), score_of(validated, "direct", "pinball"))
})

test_that("a search prints and plots its candidates", {
  expect_output(print(search()), "rank +candidate +learning_rate")
  expect_setequal(ggplot2::layer_data(autoplot(search()), 2)$x, summary(search())$pinball)
  expect_equal(ggplot2::layer_data(autoplot(search(), n = 1), 2)$x, min(summary(search())$pinball))
})

test_that("a tree is tuned over its default space, within strata", {
  expect_warning(
    result <- tune(
      Surv(time, status) ~ age + ph.ecog + strata(sex), lung_data, "nsotree",
      n_candidates = 2, n_folds = 2, random_state = 1
    ),
    "candidates do not differ"
  )
  expect_s3_class(update(result$fit, max_steps = 10), "nsotree")
  expect_in(c("depth", "max_terms"), names(summary(result)))
  expect_identical(ggplot2::layer_data(autoplot(result), 2)$x, summary(result)$pinball)
})

test_that("mistakes in a search are named", {
  expect_error(tune(lung_formula, lung_data, "coxph"), "`model` must be one of")
  expect_error(tune(lung_formula, lung_data, space = c(8, 16)), "named list")
  expect_error(tune(lung_formula, lung_data, space = list(widht = 8:9)), "widht")
  expect_error(tune(lung_formula, lung_data, space = list(width = 8:9), width = 4), "both")
})

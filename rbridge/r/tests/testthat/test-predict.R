python_process <- cached(function() {
  folder <- withr::local_tempdir(.local_envir = teardown_env())
  write.csv(lung_data[-14, ], file.path(folder, "rows.csv"))
  save_model(lung_cnq(), file.path(folder, "cnq-r.pysurvq"))
  save_model(lung_tree(), file.path(folder, "nsotree-r.pysurvq"))
  system2(reticulate::py_exe(), shQuote(c(test_path("fit_in_python.py"), folder)))
  lapply(c(cnq = "cnq", nsotree = "nsotree"), function(model) {
    path <- file.path(folder, model)
    c(read.csv(paste0(path, ".csv")), file = paste0(path, "-python.pysurvq"))
  })
})

for (model in c("cnq", "nsotree")) {
  get_fit <- if (model == "cnq") lung_cnq else lung_tree

  test_that(paste(model, "keeps the shape and order of what is asked"), {
    fit <- get_fit()
    rows <- lung_data[13:15, ]
    quantiles <- predict(fit, rows, taus = c(0.5, 0.1))
    expect_equal(dimnames(quantiles), list(c("13", "14", "15"), c("0.5", "0.1")))
    expect_equal(unname(quantiles[, 1] > quantiles[, 2]), c(TRUE, NA, TRUE))
    expect_equal(predict(fit, rows[3, ], taus = 0.1), quantiles[3, 2, drop = FALSE])
    expect_equal(dim(predict(fit, rows[0, ])), c(0, 5))
    expect_equal(predict(fit, rows[2, ], type = "score"), c(`14` = NA_real_))
    unknown <- data.frame(age = NA, sex = NA, ph.ecog = NA)
    expect_equal(dim(predict(fit, unknown, times = 1)), c(1, 1))
    survival <- unname(predict(fit, rows[1, ], type = "survival", times = c(300, 0, 100, 300)))
    expect_equal(survival[c(2, 4)], c(1, survival[1]))
    expect_lt(survival[1], survival[3])
    area <- mean(predict(fit, rows[1, ], times = 1:365 - 0.5)) * 365
    expect_equal(predict(fit, rows[1, ], horizon = 365)[[1]], area, tolerance = 0.005)
  })

  test_that(paste(model, "makes nothing up past follow-up"), {
    fit <- get_fit()
    warnings <- capture_warnings(survival <- predict(fit, lung_data[1:2, ], times = c(1022, 1023)))
    expect_match(warnings, "ends at 1022, so the result is NA ")
    expect_length(warnings, 1)
    expect_false(anyNA(survival[, 1]))
    expect_identical(unname(survival[, 2]), c(NA_real_, NA_real_))
    fittest <- data.frame(age = 45, sex = "female", ph.ecog = 0)
    expect_equal(predict(fit, fittest, taus = 0.99)[1], Inf)
  })

  test_that(paste(model, "predicts what a Python process does with the same matrix and seed"), {
    expected <- python_process()[[model]]
    expect_equal(as.vector(predict(get_fit())), expected$fitted, tolerance = 1e-6)
    expect_equal(as.vector(predict(get_fit())), expected$loaded, tolerance = 1e-6)
    loaded <- predict(load_model(expected$file), lung_data)
    expect_equal(loaded, predict(get_fit(), lung_data), tolerance = 1e-6)
  })
}

test_that("a tree also gives its log hazard and leaf", {
  lp <- predict(lung_tree(), lung_data, type = "lp")
  survival <- predict(lung_tree(), lung_data, times = 300)[, 1]
  expect_equal(log(survival) / log(survival[[1]]), exp(lp - lp[[1]]))
  leaves <- predict(lung_tree(), type = "leaf")
  expect_type(leaves, "integer")
  expect_true(all(leaves %in% rules(lung_tree())$node))
  expect_equal(predict(lung_tree(), lung_data, type = "risk"), exp(lp))
  expect_refusal(predict(lung_cnq(), type = "lp"), "no hazard ratios.*score")
  expect_refusal(predict(lung_cnq(), type = "leaf"), "`type` must be one of")
})

test_that("arguments that do not fit together are refused", {
  fit <- lung_cnq()
  expect_refusal(predict(fit, taus = 50), "`taus` must lie strictly between 0 and 1")
  expect_refusal(predict(fit, taus = NA), "`taus`")
  expect_refusal(predict(fit, times = c(1L, NA)), "`times`.*NA")
  expect_refusal(predict(fit, type = "survival"), "needs `times`")
  expect_refusal(predict(fit, type = "rmst", times = 1), "`times` is not used")
  expect_refusal(predict(fit, horizon = 1:2), "`horizon` must be one")
  expect_refusal(predict(fit, new_data = lung_data), "Unknown argument.*'new_data'")
  expect_refusal(predict(fit, 1:3), "`newdata` must be a data frame")
})

test_that("settings pass by name, and a mistyped one is an error", {
  fit <- quick_fitters$cnq(lung_formula, lung_data, levels = c(0.2, 0.5, 0.8), width = 8)
  expect_equal(fit$settings[c("levels", "width")], list(levels = c(0.2, 0.5, 0.8), width = 8))
  expect_refusal(cnq(lung_formula, lung_data, bakbone = "mlp"), "Did you mean `backbone`")
  expect_refusal(nsotree(lung_formula, lung_data, routing = "firm"), "`routing` must be one of")
  expect_refusal(cnq(lung_formula, lung_data, width = NA), "`width`.*missing")
})

test_that("set.seed() alone fixes a fit", {
  seeded <- function(seed) {
    withr::with_seed(seed, predict(cnq(lung_formula, lung_data, backbone = "mlp", max_steps = 30)))
  }
  expect_identical(seeded(1), seeded(1))
  expect_false(identical(seeded(1), seeded(2)))
})

test_that("weights and strata reach a tree's baseline hazard, as in coxph", {
  data <- transform(lung_data, w = 1 + age %% 3)
  fit <- nsotree(Surv(time, status) ~ age + strata(sex), data, weights = w, max_steps = 10)
  data$lp <- predict(fit, data, type = "lp")
  cox <- coxph(
    Surv(time, status) ~ lp + strata(sex), data,
    weights = w, init = 1, control = coxph.control(iter.max = 0)
  )
  rows <- data[c(1, 7, 2), ]
  expected <- summary(survfit(cox, rows), times = c(100, 400))
  expect_equal(as.vector(t(predict(fit, rows, times = c(100, 400)))), expected$surv)
  curves <- summary(survfit(fit, rows), times = c(100, 400))
  expect_equal(curves[c("surv", "strata")], expected[c("surv", "strata")])
  expect_equal(concordance(fit)[c("concordance", "var")], concordance(cox)[c("concordance", "var")])
})

test_that("expected events are coxph's for the same log hazards", {
  data <- lung_data[-14, ]
  data$lp <- predict(lung_tree(), data, type = "lp")
  cox <- coxph(Surv(time, status) ~ lp, data, init = 1, control = coxph.control(iter.max = 0))
  expect_equal(
    predict(lung_tree(), data, type = "expected"), predict(cox, data, type = "expected"),
    ignore_attr = TRUE
  )
})

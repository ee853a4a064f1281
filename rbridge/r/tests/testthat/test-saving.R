holds <- function(object, value) {
  bytes <- if (is.character(value)) charToRaw(value) else writeBin(value, raw(), endian = "big")
  length(grepRaw(bytes, serialize(object, NULL), fixed = TRUE)) > 0
}

test_that("a saved fit holds no row of the data, however it was called", {
  marker <- pi * 20
  patients <- transform(lung_data, age = replace(age, 20, marker), id = paste0("patient-", 1:228))
  rownames(patients) <- patients$id
  unrelated <- patients
  centre <- function(x) x - 60
  formula <- Surv(time, status) ~ centre(age) + I(age - mean(patients$age)) + ph.ecog + cluster(id)
  for (fit_with in quick_fitters) {
    fit <- fit_with(formula, patients, weights = patients$age, subset = patients$age > 0)
    expect_true(holds(patients, marker) && holds(patients, "patient-14"))
    expect_false(holds(fit, marker) || holds(fit, "patient-14") || holds(fit, "unrelated"))
    copy <- unserialize(serialize(fit, NULL))
    expect_identical(predict(copy, patients), predict(fit, patients))
  }
})

test_that("a saved fit asks for data where it needs rows", {
  copy <- unserialize(serialize(lung_cnq(), NULL))
  expect_refusal(predict(copy), "Give `newdata`")
  expect_output(print(summary(copy)), "Give `newdata`")
  expect_equal(glance(copy)$concordance, NA_real_)
  expect_equal(residuals(copy, newdata = lung_data[-14, ]), residuals(lung_cnq()))
  expect_equal(survfit(copy, lung_data[1, ])$surv, survfit(lung_cnq(), lung_data[1, ])$surv)
  expect_equal(deparse(formula(copy)), deparse(lung_formula))
})

test_that("a model file loads with its design matrix, and a bad one is refused", {
  file <- withr::local_tempfile()
  fit <- quick_fitters$nsotree(Surv(time, status) ~ log(age) + ph.ecog + strata(sex), lung_data)
  loaded <- load_model(save_model(fit, file))
  expect_equal(predict(loaded, model.matrix(fit, lung_data)), predict(fit, lung_data))
  expect_output(print(loaded), "n = 227")
  expect_refusal(predict(loaded, lung_data), "lacks the column.*'log\\(age\\)'")
  writeBin(head(readBin(file, "raw", 1e6), 500), file)
  expect_refusal(load_model(file), "truncated")
  saveRDS(fit, file)
  expect_refusal(load_model(file), "not a pysurvq model")
  expect_refusal(load_model(tempfile()), "no file")
})

test_that("fits that a release saved with saveRDS() predict what they did", {
  files <- Sys.glob(test_path("version-*", "*.rds"))
  expect_gte(length(files), 6)
  for (file in files) {
    saved <- readRDS(file)
    ask <- function(...) predict(saved$fit, saved$rows, ...)
    expect_equal(ask(taus = 0.5), saved$median, tolerance = 1e-6)
    expect_equal(ask(type = "survival", times = 100), saved$survival, tolerance = 1e-6)
    expect_equal(ask(type = "score"), saved$score, tolerance = 1e-6)
    expect_output(print(saved$fit), "events")
  }
})

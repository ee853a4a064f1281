# How a new R process gets the package under test, whether installed or loaded from source.
attach_package <- if (pkgload::is_dev_package("pysurvq")) {
  call("::", quote(pkgload), quote(load_all)) |>
    list(getNamespaceInfo("pysurvq", "path"), helpers = FALSE, quiet = TRUE) |>
    as.call()
} else {
  quote(library(pysurvq))
}

test_that("a PSOCK worker predicts from a saved fit, fits, and survives Ctrl-C", {
  worker <- parallel::makePSOCKcluster(1)
  withr::defer(parallel::stopCluster(worker))
  run <- function(expr, ...) {
    parallel::clusterCall(worker, eval, substitute(expr), list(...), globalenv())[[1]]
  }
  ns <- splines::ns
  limit <- 60
  file <- withr::local_tempfile()
  fits <- lapply(quick_fitters, function(fit_with) {
    fit_with(Surv(time, status) ~ ns(age, 2) + I(age > limit) + factor(ph.ecog), lung)
  })
  saveRDS(fits, file)
  # An installed package is loaded by readRDS() itself.
  if (pkgload::is_dev_package("pysurvq")) run(length(eval(code)), code = attach_package)
  expect_match(run(capture.output(print(readRDS(file)$cnq)), file = file), "n = 227", all = FALSE)
  run(length(eval(code)), code = attach_package)
  expect_false(run(reticulate::py_available()))
  expect_equal(
    run(lapply(readRDS(file), predict, survival::lung), file = file), lapply(fits, predict, lung)
  )

  fit <- run(cnq(Surv(time, status) ~ age + sex + ph.ecog, d, random_state = 1), d = lung_data)
  expect_equal(predict(fit, lung_data), predict(lung_cnq(), lung_data), tolerance = 1e-6)

  outcome <- run({
    system2("sh", c("-c", shQuote(paste("sleep 1; kill -INT", Sys.getpid()))), wait = FALSE)
    tryCatch(
      cnq(Surv(time, status) ~ age, survival::lung, max_steps = 1e5, patience = 1e5),
      interrupt = function(condition) "interrupted"
    )
  })
  expect_equal(outcome, "interrupted")
  expect_equal(run(nobs(cnq(Surv(time, status) ~ age, survival::lung, max_steps = 10))), 228)
})

test_that("forks fit and predict after the parent has used torch's threads", {
  threads <- call_python("torch.get_num_threads")
  withr::defer(call_python("torch.set_num_threads", threads))
  call_python("torch.set_num_threads", 2)
  call_method(python_object("torch.ones", 2000, 2000), "exp")
  many <- lung_data[rep(1:228, 100), ]
  expected <- predict(lung_cnq(), many)
  results <- parallel::mclapply(quick_fitters, mc.cores = 2, function(fit_with) {
    list(fit = fit_with(lung_formula, lung_data), predicted = predict(lung_cnq(), many))
  })
  for (model in names(results)) {
    expect_equal(results[[model]]$predicted, expected, tolerance = 1e-5)
    expect_equal(
      predict(results[[model]]$fit, lung_data),
      predict(quick_fitters[[model]](lung_formula, lung_data), lung_data),
      tolerance = 1e-4
    )
  }
})

test_that("a Python without the package, or with another version, is named with the fix", {
  folder <- withr::local_tempdir()
  system2(reticulate::py_exe(), c("-m", "venv", "--without-pip", shQuote(folder)))
  python <- reticulate::virtualenv_python(folder)
  messages <- callr::r(
    function(attach_package, folder) {
      eval(attach_package)
      attempt <- function() {
        tryCatch(cnq(Surv(time, status) ~ age, survival::lung), error = conditionMessage)
      }
      absent <- attempt()
      writeLines("__version__ = '0.0.1'", file.path(folder, "pysurvq.py"))
      reticulate::import("site")$addsitedir(folder)
      list(absent = absent, older = attempt(), available = pysurvq_available())
    },
    list(attach_package, folder),
    env = c(RETICULATE_PYTHON = python, PYTHONPATH = ""), wd = tempdir()
  )
  expect_match(messages$absent, paste0(basename(folder), ".*cannot load.*install_pysurvq"))
  expect_match(messages$older, paste0(basename(folder), ".*has pysurvq 0.0.1.*install_pysurvq"))
  expect_false(messages$available)
})

test_that("r-pysurvq wins over a .venv in the working directory, but not over a user's choice", {
  folder <- withr::local_tempdir()
  python <- Sys.which(Sys.getenv("RETICULATE_PYTHON", "python"))
  for (name in c(".venv", "r-pysurvq")) {
    system2(python, shQuote(c("-m", "venv", "--without-pip", file.path(folder, name))))
  }
  refusal <- function(chosen) {
    callr::r(
      function(attach_package, chosen) {
        eval(attach_package)
        Sys.unsetenv(c("RETICULATE_PYTHON", "VIRTUAL_ENV"))
        if (chosen) reticulate::use_virtualenv("./.venv")
        tryCatch(pysurvq:::python_door(), error = conditionMessage)
      },
      list(attach_package, chosen),
      env = c(WORKON_HOME = folder, PYTHONPATH = ""), wd = folder
    )
  }
  expect_match(refusal(FALSE), "r-pysurvq.*Run install_pysurvq\\(\\), or")
  expect_match(refusal(TRUE), "\\.venv.*leave out the call of use_python")
})

test_that("errors and warnings arrive as R conditions, with users' words untouched", {
  check <- "pysurvq._utils.checks.check_count"
  error <- expect_refusal(call_python(check, NULL, "n"), "not NULL\\.$")
  expect_null(conditionCall(error))
  expect_warning(
    call_python("warnings.warn", "Column 'None `X` inf' of `X` is inf."),
    "Column 'None `X` inf' of `data` is Inf.",
    fixed = TRUE, class = "pysurvq_warning"
  )
  expect_refusal(call_python("operator.truediv", 1, 0), "^ZeroDivisionError")
})

test_that("a table crosses both ways with its missing values", {
  table <- data.frame(
    count = 1:3, number = c(1.5, NA, Inf), flag = c(TRUE, FALSE, TRUE), text = c("\u00e9", NA, "b"),
    level = factor(c("y", NA, "x"), c("y", "x"))
  )
  expect_identical(call_python("copy.copy", table), table)
  expect_identical(call_python("copy.copy", table[1, ]), table[1, ])
  expect_identical(call_python("numpy.isnan", c(1L, NA)), c(FALSE, TRUE))
  expect_identical(call_python("numpy.isnan", c(TRUE, NA)), c(FALSE, TRUE))
})

test_that("the design matrix reaches Python as a view that cannot be changed", {
  design <- lung_design(data = lung)
  values <- python_object("numpy.asarray", py_x(design))
  expect_true(call_python("numpy.shares_memory", values, design$x))
  expect_refusal(call_python("numpy.copyto", design$x, 0), "read-only")
})

test_that("install_pysurvq() takes a folder, a wheel or a git URL, and never a name", {
  expect_equal(pip_source(tempdir()), normalizePath(tempdir()))
  expect_equal(pip_source("file:///srv/pysurvq"), "git+file:///srv/pysurvq")
  expect_equal(pip_source("git@example.org:a/b.git"), "git+ssh://git@example.org/a/b.git")
  expect_equal(pip_source("file:///srv/a-1-py3-none-any.whl"), "file:///srv/a-1-py3-none-any.whl")
  expect_refusal(install_pysurvq("no-such-folder"), "nothing at 'no-such-folder'")
  expect_refusal(install_pysurvq(), "`source` must be")
})

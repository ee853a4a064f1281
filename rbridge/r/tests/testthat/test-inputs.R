with_columns <- function(...) {
  lung_design(data = do.call(transform, c(list(lung_data), eval(substitute(alist(...))))))
}

test_that("every coding of the status, and a ready Surv column, give the same rows", {
  expected <- sent(lung_design())
  expect_equal(expected$event, lung$status[-14] - 1)
  expect_equal(sent(with_columns(status = status - 1L)), expected)
  expect_equal(sent(with_columns(status = status == 2)), expected)
  data <- lung_data
  data$y <- Surv(data$time, data$status)
  expect_equal(sent(lung_design(y ~ age + sex + ph.ecog, data)), expected)
  named <- survival::Surv(event = status, time = time) ~ age + sex + ph.ecog
  expect_equal(sent(lung_design(named)), expected)
})

test_that("censored rows coded 1 of 1/2 stay censored on their own", {
  censored <- lung_data[lung$status == 1, ]
  expect_equal(unique(new_design(lung_design(), censored, outcome = TRUE)$event), 0)
  expect_refusal(cnq(lung_formula, lung_data, subset = status == 1), "no event")
})

test_that("a bad outcome names its cause and count, and no row vanishes", {
  expect_refusal(lung_design(Surv(status, time) ~ age), "swapped.*Surv\\(time, status\\)")
  expect_refusal(lung_design(Surv(time, status) ~ age, pbc), "161 other value.*make it a factor")
  expect_refusal(with_columns(time = replace(time, 1:2, -1)), "2 negative")
  expect_refusal(with_columns(time = replace(time, 1:3, Inf)), "3 infinite")
  expect_refusal(with_columns(time = replace(time, 1:4, NA)), "4 missing")
  expect_refusal(with_columns(status = replace(status, 1, NA)), "`status` has 1 missing")
  expect_refusal(with_columns(time = replace(time, 9, "1,5")), "'time' is text.*'1,5'")
  expect_refusal(with_columns(time = as.Date("2020-01-01") + time), "'time' is a date")
  expect_refusal(with_columns(status = c("alive", "dead")[status]), "'status' is text.*'dead'")
})

test_that("missing integers and logicals follow na.action", {
  data <- transform(lung, age = replace(as.integer(age), 2, NA), old = replace(age > 60, 3, NA))
  formula <- Surv(time, status) ~ age + old
  design <- lung_design(formula, data)
  expect_equal(design$rows, (1:228)[-(2:3)])
  expect_equal(range(design$x), c(0, 82))
  for (action in list(na.fail, "na.pass")) {
    expect_refusal(lung_design(formula, data, na_action = action), "'age' \\(1\\), 'old' \\(1\\)")
  }
  expect_refusal(with_columns(age = NA), "Every row.*'age' \\(228\\)")
  expect_equal(sent(lung_design(data = rbind(lung_data, NA))), sent(lung_design()))
})

test_that("subset and weight 0 equal dropping the rows, knots and levels included", {
  formula <- Surv(time, status) ~ splines::ns(age, 3) + factor(ph.ecog)
  keep <- lung$age < 70 & !lung$ph.ecog %in% 3
  expected <- sent(lung_design(formula, lung_data[keep, ]))
  expect_equal(sent(lung_design(formula, subset = keep)), expected)
  expect_equal(sent(lung_design(formula, subset = -which(!keep))), expected)
  expect_equal(lung_design(formula, weights = as.numeric(keep))$x, expected$x)
  expect_refusal(lung_design(subset = c(TRUE, FALSE)), "`subset`")
  expect_refusal(lung_design(subset = lung$age > 200), "No rows")
})

test_that("bad weights and clusters are refused in R's terms", {
  expect_refusal(lung_design(weights = replace(rep(1, 228), 1, -1)), "`weights` has 1 negative")
  expect_refusal(lung_design(weights = replace(rep(1L, 228), 1, NA)), "`weights` has 1 missing")
  expect_refusal(lung_design(weights = 1:3), "`weights`.*3 value")
  expect_refusal(cnq(lung_formula, lung_data, cluster = inst), "`cluster` has 1 missing")
})

test_that("numbers read as text, identifiers and slips are refused with a value", {
  for (odd in c("1,5", "<0.1", "n/a")) {
    data <- transform(lung_data, age = replace(age, c(3, 7), c("", odd)))
    expect_refusal(lung_design(data = data), paste0("'age'.*'", odd, "'"))
    expect_refusal(lung_design(Surv(time, status) ~ log(age), data), paste0("'", odd, "'"))
    expect_refusal(lung_design(Surv(time, status) ~ I(age > 60), data), paste0("'", odd, "'"))
  }
  expect_refusal(with_columns(sex = paste0("P", seq_along(sex))), "'sex'.*identifier")
  expect_refusal(with_columns(sex = factor(paste0("P", seq_along(sex)))), "'sex'.*identifier")
  expect_refusal(with_columns(sex = replace(as.character(sex), 1, "Male ")), "'Male '")
  expect_refusal(with_columns(sex = replace(as.character(sex), 1, "m\xe2le")), "'sex'.*encoding")
  expect_refusal(with_columns(age = I(as.list(age))), "'age' is of class")
  expect_refusal(lung_design(data = cbind(lung_data, age = 1)), "more than one column named 'age'")
})

test_that("tibbles, labelled columns and difftimes give the same rows", {
  data <- tibble::as_tibble(lung_data)
  data$time <- as.difftime(data$time, units = "days")
  data$status <- haven::labelled(data$status, c(alive = 1, dead = 2))
  data$age <- haven::labelled(as.integer(data$age), label = "Age")
  data$ph.ecog <- haven::labelled_spss(replace(data$ph.ecog, 14, 99), c(none = 99), na_values = 99)
  design <- lung_design(data = data)
  expect_equal(sent(design), sent(lung_design()))
  units(data$time) <- "weeks"
  expect_equal(sent(new_design(design, data, outcome = TRUE)), sent(design))
  expect_equal(as_time(as.difftime(2, units = "weeks"), design), 14)
  formula <- Surv(time, status) ~ splines::ns(age, 2) + poly(age, 2) + log(age) + factor(ph.ecog)
  expect_equal(lung_design(formula, data)$x, lung_design(formula)$x)
})

test_that("new data are matched by name, and reuse training's levels and units", {
  design <- lung_design()
  women <- lung_data[lung$sex == 2, ]
  expected <- design$x[design$x[, "sex=female"] == 1, ]
  expect_equal(new_design(design, rev(droplevels(women)))$x, expected)
  expect_equal(new_design(design, transform(women, sex = "female", extra = "x"))$x, expected)
  expect_refusal(new_design(design, women["age"]), "lacks the column.*'sex', 'ph.ecog'")
  for (level in c("male ", "MALE")) {
    expect_refusal(new_design(design, transform(women, sex = level)), paste0("'sex'.*'", level))
  }
  expect_refusal(known_values("e\u0301", "\u00e9", "site"), "accents")
  expect_refusal(new_design(design, lung), "'sex' was text or a factor.*now numeric")
  expect_refusal(new_design(design, transform(women, age = factor(age))), "'age' was numeric")
  coded <- lung_design(Surv(time, status) ~ factor(sex, 1:2, c("m", "f")), lung)
  expect_refusal(new_design(coded, data.frame(sex = 3)), "'sex' has the level '3'")
  waited <- with_columns(age = as.difftime(age, units = "weeks"))
  women$age <- as.difftime(7 * women$age, units = "days")
  expect_equal(new_design(waited, women)$x, expected)
})

for (model in names(quick_fitters)) {
  fit_with <- quick_fitters[[model]]

  test_that(paste(model, "fits odd but legal cohorts, and leaves the caller's data alone"), {
    data <- transform(
      lung_data,
      time = replace(time, 1:3, 0), site = "one", flat = 1, twin = age, huge = replace(age, 1, 1e8)
    )
    before <- unserialize(serialize(data, NULL))
    fit <- fit_with(Surv(time, status) ~ age + site + flat + twin + huge, data)
    expect_equal(nobs(fit), 228)
    expect_true(all(is.finite(predict(fit, data, times = c(1, 365)))))
    expect_identical(data, before)
    expect_equal(sum(survfit(fit, data[1, ])$n.event), 165)
    expect_equal(fit_with(Surv(time) ~ age, lung[1:30, ])$nevent, 30)
    expect_refusal(fit_with(lung_formula, lung_data[1:5, ]), "at least 10 rows")
    expect_refusal(fit_with(Surv(time, status) ~ log(ph.ecog), lung), "infinite.*'log\\(ph.ecog")
  })

  test_that(paste(model, "with no covariates is close to Kaplan-Meier"), {
    times <- c(100, 300, 500, 700)
    expected <- summary(survfit(Surv(time, status) ~ 1, lung), times = times)$surv
    predicted <- predict(fit_with(Surv(time, status) ~ 1, lung), lung[1:2, ], times = times)
    expect_lt(max(abs(t(predicted) - expected)), 0.03)
  })
}

test_that("a value far outside training warns with the variable's own name and range", {
  patient <- data.frame(albumin = 35, age = 50)
  for (rhs in alist(albumin + age, log(albumin) + age, splines::ns(albumin, 2), albumin:age)) {
    fit <- quick_fitters$nsotree(eval(bquote(Surv(time, status == 2) ~ .(rhs))), pbc)
    warnings <- capture_warnings(predict(fit, patient))
    expect_length(warnings, 1)
    expect_match(warnings, "'albumin' has 35, but ran from 1.96 to 4.64")
    expect_no_warning(predict(fit, transform(patient, albumin = 5)))
  }
})

test_that("the columns of a matrix are matched by name", {
  data <- na.omit(lung[c("time", "status", "age", "sex", "ph.ecog")])
  with_matrix <- function(columns) `[[<-`(data, "m", value = as.matrix(data[columns]))
  design <- lung_design(Surv(time, status) ~ m + scale(m), with_matrix(c("age", "ph.ecog")))
  expect_equal(new_design(design, with_matrix(c("ph.ecog", "sex", "age")))$x, design$x)
  expect_refusal(new_design(design, with_matrix(c("age", "sex"))), "'m' lacks.*'ph.ecog'")
})

test_that("a matrix of dummies and numbers gives the fit of its columns", {
  data <- veteran
  data$m <- model.matrix(~ celltype + karno + age, veteran)[, -1]
  for (fit_with in quick_fitters) {
    expect_equal(
      predict(fit_with(Surv(time, status) ~ m, data), times = 90),
      predict(fit_with(Surv(time, status) ~ celltype + karno + age, data), times = 90)
    )
  }
  fit <- quick_fitters$cnq(Surv(time, status) ~ trt + m, data, unpenalized = "m")
  encoding <- python_object("builtins.getattr", fit, "encoding_")
  expect_equal(call_method(encoding, "columns_of", "m"), 1:6)
})

test_that("64-bit integers are numbers, and long identifiers stay distinct", {
  long <- bit64::as.integer64
  data <- transform(lung_data, w = sex == "male", id = seq_along(age) %/% 2)
  data$w <- data$w + 1
  expected <- sent(lung_design(data = data, weights = data$w, subset = 1:99, cluster = data$id))
  data[c("time", "w", "age")] <- lapply(data[c("time", "w", "age")], long)
  data$id <- long("9000000000000000000") + long(data$id)
  formula <- update(lung_formula, ~ . + cluster(id))
  expect_equal(sent(lung_design(formula, data, weights = data$w, subset = long(1:99))), expected)
  expect_equal(call_python("operator.add", long(1), py_vector(long(2:3))), c(3, 4))
})

test_that("dropping over a tenth of the rows warns, with the columns and the setting", {
  design_of <- function(...) design_from_call(match.call(), parent.frame())
  expect_warning(
    design_of(formula = Surv(futime, death) ~ ., data = flchain),
    "5912 of 7874 rows.*'chapter' \\(5705\\), 'creatinine' \\(1350\\).*missing = \"impute\""
  )
  expect_no_warning(design_of(formula = Surv(time, status) ~ wt.loss, data = lung))
})

test_that("entry times and causes travel with their rows", {
  data <- transform(pbc, state = factor(status, labels = c("alive", "graft", "dead")), at = id / 20)
  design <- lung_design(Surv(at, time, state) ~ chol, data, subset = -1, weights = data$age)
  used <- data[-1, ][!is.na(data$chol[-1]), ]
  expect_equal(as_surv(design), with(used, Surv(at, time, state)))
  early <- transform(data, at = replace(at, 9, 9000))[-(1:2), ]
  expect_refusal(lung_design(Surv(at, time, state) ~ chol, early), "no later.*'9'")
  part <- outcome_rows(design, 3:9)
  expect_equal(part$weights, used$age[3:9])
  field <- function(name) call_python("operator.getitem", py_y(part), name)
  expect_equal(field("entry"), used$at[3:9])
  expect_equal(field("event"), used$status[3:9] > 0)
  expect_equal(field("cause"), as.character(used$state[3:9]))
})

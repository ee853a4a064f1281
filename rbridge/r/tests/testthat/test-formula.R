library(splines)

test_that("the design matrix is model.matrix()'s, with every level in an interaction", {
  data <- na.omit(transform(lung_data, ecog = factor(pmin(ph.ecog, 2)), old = age > 65))
  right_sides <- alist(
    age + sex, age * sex, sex * ecog, age:sex, sex:ecog, ecog / age, (age + sex + ecog)^2,
    ns(age, 3) * sex + poly(wt.loss, 2) + log(meal.cal), old + bs(age, 4):ecog + ecog,
    ., . - inst - old, . + age:sex, log(age) + . - age, (. - ecog - inst)^2
  )
  for (rhs in right_sides) {
    formula <- eval(bquote(Surv(time, status) ~ .(rhs)))
    # Contrasts that are the identity give every level; a factor alone then loses its first.
    terms <- terms(formula, data = data)
    used <- intersect(c("sex", "ecog"), rownames(attr(terms, "factors")))
    full <- model.matrix(terms, data, contrasts.arg = lapply(data[used], contrasts, FALSE))
    expected <- full[, !colnames(full) %in% c("(Intercept)", "sexmale", "ecog0"), drop = FALSE]
    expect_equal(unname(lung_design(formula, data)$x), unname(expected), label = deparse1(rhs))
  }
})

test_that("columns are named as typed", {
  data <- lung_data
  names(data)[names(data) == "age"] <- "\u00e2ge (ans)"
  age <- as.name("\u00e2ge (ans)")
  design <- lung_design(eval(bquote(Surv(time, status) ~ .(age) * sex + ns(ph.karno, 2))), data)
  names <- c(
    "\u00e2ge (ans)", "sex=female", "ns(ph.karno, 2)1", "ns(ph.karno, 2)2",
    "\u00e2ge (ans):sex=male", "\u00e2ge (ans):sex=female"
  )
  expect_equal(colnames(design$x), names)
  expect_equal(call_python("builtins.list", py_x(design)), replace(names, 2, "sex"))
})

test_that("a name that looks like code stays a name", {
  data <- lung_data[c("time", "status", "age", "sex")]
  names(data)[3:4] <- c("stop('run')", "a + `b`")
  fit <- quick_fitters$cnq(Surv(time, status) ~ ., data)
  expect_equal(colnames(model.matrix(fit, data[1, ])), c("stop('run')", "a + `b`=female"))
  expect_equal(all.vars(formula(fit)), names(data))
})

test_that("ordered factors and the contrasts option do not change the coding", {
  withr::local_options(contrasts = c("contr.sum", "contr.poly"))
  design <- lung_design(Surv(time, status) ~ sex, transform(lung_data, sex = as.ordered(sex)))
  expect_equal(design$x[, "sex=female"], as.double(lung$sex == 2))
})

test_that("`.` leaves out the outcome, weights, strata and cluster", {
  data <- transform(lung_data[c("time", "status", "age", "sex")], w = 2, id = seq_along(age))
  call <- quote(f(formula = Surv(time, status) ~ . + strata(sex) + cluster(id), data = data))
  call$weights <- quote(w)
  expect_equal(colnames(design_from_call(call, environment())$x), "age")
})

test_that("what a term learns in training is reused, so a row alone equals that row in a batch", {
  cutoff <- 60
  shift <- function(x) x - cutoff
  design <- lung_design(
    Surv(time, status) ~ ns(age, 3) + poly(meal.cal, 2) + I(scale(age)^2) + I(age > median(age)) +
      cut(age, quantile(age), include.lowest = TRUE) + relevel(factor(ph.ecog), "1") +
      factor(status > 0 & age > cutoff, labels = c("no", "yes")) + as.numeric(sex) +
      shift(age) + poly(age, time, degree = 2)
  )
  cutoff <- 0
  reordered <- transform(lung_data, sex = factor(sex, c("female", "male")))
  for (i in c(1, 2, 50)) {
    expect_equal(new_design(design, reordered[design$rows[i], ])$x[1, ], design$x[i, ])
  }
  expect_equal(dim(new_design(design, lung_data[0, ])$x), c(0, ncol(design$x)))
})

test_that("a term that cannot be repeated on new rows is refused there", {
  lump <- function(x) ifelse(table(x)[x] < length(x) / 100, "rare", x)
  for (rhs in alist(rank(age), cut(age, 3), lung$age, lump(paste0("a", age %/% 10)))) {
    formula <- eval(bquote(Surv(time, status) ~ .(rhs)))
    expect_refusal(new_design(lung_design(formula), lung_data), "age.*depends on other rows")
  }
})

test_that("variables may come from the formula's environment, but never for new data", {
  days <- lung$time
  dead <- lung$status
  years <- lung$age
  design <- lung_design(Surv(days, dead) ~ years, NULL)
  expect_equal(design$x[, 1], lung$age)
  expect_refusal(new_design(design, lung), "lacks the column.*'years'")
  expect_refusal(lung_design(Surv(time, status) ~ agee), "lacks the column.*'agee'")
  expect_refusal(lung_design(Surv(time, status) ~ . - Inst), "lacks the column.*'Inst'")
  expect_refusal(lung_design(Surv(time, status) ~ log(agee)), "log\\(agee\\).*agee")
  expect_refusal(lung_design(Surv(time, status) ~ t), "lacks the column.*'t'")
})

test_that("unsupported terms and outcomes are refused by name", {
  refused <- list(
    "tt\\(\\)" = Surv(time, status) ~ tt(age),
    "offset\\(\\)" = Surv(time, status) ~ sex + stats::offset(age),
    "frailty\\(\\)" = Surv(time, status) ~ age + survival::frailty(inst),
    "frailty.gamma\\(\\)" = Surv(time, status) ~ age + frailty.gamma(inst),
    "pspline\\(\\)" = Surv(time, status) ~ pspline(age),
    "strata\\(\\) must be a term" = Surv(time, status) ~ age:strata(sex),
    "one cluster" = Surv(time, status) ~ cluster(inst) + cluster(age),
    "Random effects such as \\(1 \\| inst" = Surv(time, status) ~ age + (1 | inst),
    "Random effects such as \\(age \\| inst" = Surv(time, status) ~ (age | inst),
    "Left-censored" = Surv(time, status, type = "left") ~ age,
    "Interval-censored" = Surv(time, time + 1, type = "interval2") ~ age,
    "must be Surv" = time ~ age,
    "must be a formula" = ~age
  )
  for (pattern in names(refused)) expect_refusal(lung_design(refused[[pattern]]), pattern)
  expect_refusal(cnq(Surv(time, status) ~ age + survival::strata(sex), lung), "strata\\(\\)")
})

test_that("strata and clusters are read as survival reads them, and are no covariates", {
  design <- lung_design(Surv(time, status) ~ age + strata(sex, ph.karno > 70) + cluster(age %/% 5))
  rows <- lung_data[design$rows, ]
  expect_equal(colnames(design$x), "age")
  expect_equal(as.integer(design$strata), as.integer(strata(rows$sex, rows$ph.karno > 70)))
  expect_equal(duplicated(design$cluster), duplicated(rows$age %/% 5))
  design <- lung_design(Surv(time, status) ~ age + strata(inst))
  expect_refusal(new_design(design, data.frame(age = 60, inst = 99)), "inst=99")
})

test_that("thousands of columns pass through `.`, and a huge interaction is refused", {
  wide <- data.frame(time = 1:20, status = 1, matrix(as.double(seq_len(20 * 5000)), 20))
  expect_equal(lung_design(Surv(time, status) ~ ., wide)$x, as.matrix(wide[-(1:2)]))
  data <- transform(lung, a = factor(age), b = factor(time %% 50))
  expect_refusal(lung_design(Surv(time, status) ~ a:b, data), "'a:b'.*limit is 1000")
})

encoding_of <- function(design) {
  python_object("pysurvq.data.covariates.Encoding.learn", py_x(design), every_level = TRUE)
}

test_that("the order of a factor's levels only reorders the columns that a model gets", {
  coded <- function(data) {
    design <- lung_design(Surv(time, status) ~ celltype * karno + factor(trt):celltype, data)
    encoding <- encoding_of(design)
    x <- call_method(encoding, "transform", py_x(design))
    colnames(x) <- python_attribute(encoding, "columns")
    x[, sort(colnames(x))]
  }
  expected <- coded(veteran)
  expect_equal(ncol(expected), 4 + 1 + 4 + 8)
  reversed <- transform(veteran, celltype = factor(celltype, rev(levels(celltype))))
  expect_identical(coded(reversed), expected)
})

test_that("Python knows the terms, the ordered factors and the variable behind a term", {
  data <- transform(veteran, grade = cut(karno, c(0, 40, 70, 100), ordered_result = TRUE))
  formula <- Surv(time, status) ~ grade + factor(trt) + ns(age, 2) + I(age > 60) + prior * celltype
  encoding <- encoding_of(lung_design(formula, data))
  expect_equal(python_attribute(encoding, "ordered"), "grade")
  expect_named(python_attribute(encoding, "terms"), attr(terms(formula), "term.labels"))
  columns <- unlist(python_attribute(encoding, "columns"))
  named <- function(name) columns[call_method(encoding, "columns_of", name) + 1]
  expect_equal(named("trt"), "factor(trt)=2")
  expect_equal(named("factor(trt)"), "factor(trt)=2")
  expect_equal(named("ns(age,2)"), c("ns(age, 2)1", "ns(age, 2)2"))
  expect_equal(named("age"), c("ns(age, 2)1", "ns(age, 2)2", "I(age > 60)"))
  expect_equal(named("celltype:prior"), paste0("prior:celltype=", levels(veteran$celltype)))
  expect_refusal(named("karno"), "`unpenalized` names 'karno'.*'grade'")
  expect_refusal(named(1), "`unpenalized` names 1")
})

test_that("a column that is named indirectly is the column of the data", {
  v <- "ph.ecog"
  ph.ecog <- rev(lung$ph.ecog) # nolint: object_name_linter.
  d <- lung_data
  expected <- lung_design(Surv(time, status) ~ ph.ecog, d)
  right_sides <- alist(
    get(v), base::get0("ph.ecog"), eval(as.name(v)), eval(parse(text = v)), .data[[v]], d[[v]],
    d[, v], d$ph.ecog
  )
  for (rhs in right_sides) {
    design <- lung_design(eval(bquote(Surv(time, status) ~ .(rhs))), d)
    expect_equal(design$x, expected$x, label = deparse1(rhs))
    expect_equal(new_design(design, data.frame(ph.ecog = 2))$x[1, ], c(ph.ecog = 2))
  }
  fetch <- function(name) get(name, parent.frame())
  expect_refusal(lung_design(Surv(time, status) ~ fetch(v), d), "fetches the column 'ph.ecog'")
})

test_that("`.` leaves out an outcome or weights that are named indirectly", {
  d <- transform(lung_data[c("time", "status", "age")], w = 2)
  other <- d[c("time", "status")]
  outcomes <- alist(
    Surv(d$time, d$status), Surv(get("time"), d[["status"]]), Surv(other$time, other[, "status"])
  )
  for (lhs in outcomes) {
    call <- bquote(f(formula = .(lhs) ~ ., data = d, weights = d[["w"]]))
    expect_equal(colnames(design_from_call(call, environment())$x), "age")
  }
})

test_that("rms's strat() gives strata", {
  expected <- sent(lung_design(Surv(time, status) ~ age + strata(sex)))
  expect_equal(sent(lung_design(Surv(time, status) ~ age + rms::strat(sex))), expected)
  expect_refusal(cnq(Surv(time, status) ~ age + strat(sex), lung), "strata\\(\\)")
})

test_that("a variable's contrast moves every column that is computed from it", {
  formula <- Surv(time, status) ~ ns(karno, 2) + factor(trt) * age + celltype + I(one + 1)
  design <- lung_design(formula, transform(veteran, one = 1))
  contrasts <- typical_contrasts(design)
  expected <- data.frame(
    variable = c("karno", "trt", "age", rep("celltype", 3)),
    value = c("75", "2", "66", "smallcell", "adeno", "large"),
    reference = c("40", "1", "51", rep("squamous", 3))
  )
  expect_equal(contrasts$labels, expected)
  pair <- data.frame(karno = 60, trt = 2:1, age = 62, celltype = "smallcell", one = 1)
  expect_equal(contrasts$design$x[3:4, ], new_design(design, pair)$x)
  expect_null(typical_contrasts(lung_design()))
  coded <- transform(lung, id = paste0(c("A", "B"), seq_along(age)))
  expect_null(lung_design(Surv(time, status) ~ substr(id, 1, 1) * age, coded)$blueprint$typical)
})

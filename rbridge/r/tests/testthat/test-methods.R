test_that("print and summary describe the fit and count the rows dropped", {
  expect_output(print(lung_cnq()), "n = 227, events = 164.*1 observation deleted")
  expect_output(print(lung_tree()), "n = 227, events = 164.*1 observation deleted")
  result <- summary(lung_cnq())
  expect_output(print(result), "Concordance = 0\\.6.*optimistic.*not reached")
  expect_equal(result$quantiles$typical[3], median(predict(lung_cnq(), taus = 0.5)))
})

test_that("update, formula, terms and nobs work, also inside a function", {
  fit <- local({
    rows <- lung_data[c("time", "status", "age", "sex")]
    limit <- 60
    first <- cnq(Surv(time, status) ~ . + I(age > limit), rows, max_steps = 10)
    update(first, . ~ . - age, subset = age > 50)
  })
  expect_equal(deparse(formula(fit)), "Surv(time, status) ~ sex + I(age > limit)")
  expect_equal(attr(terms(fit), "term.labels"), c("sex", "I(age > limit)"))
  expect_equal(nobs(fit), sum(lung$age > 50))
  expect_equal(fit$settings$max_steps, 10)
})

test_that("arguments pass through a wrapper's dots", {
  wrapper <- function(...) cnq(..., max_steps = 10)
  fit <- wrapper(lung_formula, lung_data, weights = age, subset = age > 50)
  used <- lung$age > 50 & !is.na(lung$ph.ecog)
  expect_equal(weights(fit), lung$age[used])
  expect_equal(model.frame(fit)$age, lung$age[used])
  expect_equal(nobs(update(fit, . ~ age)), sum(lung$age > 50))
})

test_that("x, y and model store what they do in coxph, and only when asked", {
  fit <- cnq(lung_formula, lung_data, max_steps = 10, x = TRUE, y = TRUE, model = TRUE)
  cox <- coxph(lung_formula, lung_data, x = TRUE, y = TRUE, model = TRUE)
  expect_equal(fit[c("x", "y", "model")], cox[c("x", "y", "model")], ignore_attr = TRUE)
  expect_null(c(lung_cnq()$x, lung_cnq()$y, lung_cnq()$model))
  expect_refusal(cnq(x = lung_data[4:5], y = lung_data$time), "`formula` and `data`")
  expect_refusal(cnq(lung_formula, lung_data, id = inst), "`cluster`")
})

test_that("na.exclude keeps results in line with the data", {
  fit <- cnq(lung_formula, lung_data, na.action = na.exclude, random_state = 1)
  expect_equal(predict(fit), predict(lung_cnq(), lung_data))
  expect_equal(residuals(fit)[-14], residuals(lung_cnq()))
  expect_equal(which(is.na(residuals(fit))), c(`14` = 14))
  expect_equal(augment(fit)$.fitted, unname(fitted(fit)))
  expect_length(fitted(fit), 228)
})

test_that("residuals follow their definitions", {
  fit <- lung_cnq()
  rows <- lung_data[1:5, ]
  hazard <- -log(diag(predict(fit, rows, times = rows$time)))
  martingale <- rows$status - 1 - hazard
  of_type <- function(type) unname(residuals(fit, type, rows))
  expect_equal(of_type("coxsnell"), hazard)
  expect_equal(unname(residuals(fit)[1:5]), martingale, tolerance = 1e-5)
  expect_equal(
    of_type("deviance"),
    sign(martingale) * sqrt(-2 * (martingale + (rows$status - 1) * log(hazard)))
  )
  expect_equal(of_type("median"), log(rows$time / as.vector(predict(fit, rows, taus = 0.5))))
})

test_that("concordance is survival's for the same scores, for one fit or several", {
  data <- lung_data[-14, ]
  data$cnq <- predict(lung_cnq(), data, type = "score")
  data$tree <- predict(lung_tree(), data, type = "score")
  fields <- c("concordance", "var")
  expect_equal(
    concordance(lung_tree(), newdata = data[1:99, ], timewt = "n/G2")[fields],
    concordance(Surv(time, status) ~ tree, data[1:99, ], reverse = TRUE, timewt = "n/G2")[fields]
  )
  both <- concordance(lung_cnq(), lung_tree())
  expected <- concordance(Surv(time, status) ~ cnq + tree, data, reverse = TRUE)
  expect_equal(both[fields], expected[fields], ignore_attr = TRUE)
  expect_output(print(both), "lung_tree")
  cox <- coxph(lung_formula, lung_data)
  data$cox <- predict(cox)
  expected <- concordance(Surv(time, status) ~ cnq + cox, data, reverse = TRUE)
  for (rows in list(NULL, lung_data)) {
    mixed <- concordance(lung_cnq(), cox, newdata = rows)
    expect_equal(mixed[fields], expected[fields], ignore_attr = TRUE, tolerance = 1e-3)
    expect_refusal(concordance(lung_cnq(), update(cox, ~age), newdata = rows), "same rows")
  }
})

test_that("survfit gives curves that survival's own methods read", {
  rows <- lung_data[13:15, ]
  for (fit in list(lung_cnq(), lung_tree())) {
    curves <- survfit(fit, rows, times = 365)
    expect_equal(dim(curves), c(data = 3))
    expect_equal(
      as.vector(summary(curves, times = 365)$surv), as.vector(predict(fit, rows, times = 365))
    )
    median <- predict(fit, rows[1, ], taus = 0.5)[1]
    expect_equal(quantile(curves[1], 0.5)$quantile[[1]], median, tolerance = 0.05)
    expect_output(print(curves), "median")
    withr::with_pdf(NULL, expect_no_error(plot(curves, fun = "cumhaz")))
    expect_equal(
      summary(survfit(fit, times = 365), times = 365)$surv, mean(predict(fit, times = 365))
    )
  }
  fields <- c("time", "n.risk", "n.event")
  expect_equal(
    summary(survfit(lung_cnq(), rows[1, ]))[fields],
    summary(survfit(Surv(time, status) ~ 1, lung[-14, ]))[fields]
  )
})

test_that("a fit's plot draws its predicted curves", {
  drawn <- ggplot2::layer_data(autoplot(lung_cnq(), lung_data[1:2, ]))
  second <- drawn[drawn$group == 2, ]
  expect_equal(second$y, as.vector(predict(lung_cnq(), lung_data[2, ], times = second$x)))
  drawn <- ggplot2::layer_data(withr::with_pdf(NULL, plot(lung_cnq())))
  expect_equal(order(tapply(drawn$y, drawn$group, mean)), 3:1)
})

test_that("tidy, glance and augment give tables that match the fit", {
  fit <- lung_cnq()
  table <- tidy(fit, taus = 0.5)
  expect_setequal(table$term, c("age", "sex", "ph.ecog"))
  expect_true(all(table$conf.low <= table$estimate & table$estimate <= table$conf.high))
  narrower <- tidy(fit, taus = 0.5, conf.level = 0.5)
  expect_true(all(narrower$conf.high < table$conf.high))
  expect_named(tidy(fit, taus = 0.5, conf.int = FALSE), c("term", "tau", "estimate"))
  expect_equal(tidy(lung_tree())$node, rules(lung_tree())$node)
  expect_equal(
    glance(fit)[c("n", "nevent", "concordance")],
    data.frame(n = 227, nevent = 164, concordance = concordance(fit)$concordance)
  )
  rows <- lung_data[13:15, c("age", "sex", "ph.ecog")]
  augmented <- augment(fit, newdata = rows, taus = 0.5, times = 365)
  expect_named(augmented, c(names(rows), ".fitted", ".quantile_0.5", ".survival_365"))
  expect_equal(augmented$.survival_365, as.vector(predict(fit, rows, times = 365)))
  expect_equal(augment(fit)$.resid, unname(residuals(fit)))
  expect_equal(augment(fit)$time, lung$time[-14])
})

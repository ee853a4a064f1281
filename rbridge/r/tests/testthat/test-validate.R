taus <- c(0.1, 0.25, 0.5)
old <- na.omit(lung_data[1:140, c("time", "status", "age", "sex", "ph.ecog", "wt.loss")])
new <- transform(lung_data[141:228, ], w = 1 + seq_along(time) %% 3, event = status - 1)
cox <- coxph(Surv(time, status) ~ age + sex, old)

test_that("the scores of every kind of fit are those of its own predictions in R", {
  fits <- list(
    cnq = cnq(lung_formula, old, max_steps = 20, random_state = 1),
    cox = coxph(Surv(time, status) ~ splines::ns(age, 2) + wt.loss + strata(sex), old),
    weibull = survreg(Surv(time, status) ~ age + sex, old),
    log = quantreg::crq(Surv(log(time), status) ~ age + sex, data = old, method = "Portnoy"),
    days = quantreg::crq(Surv(time, status) ~ age + sex, data = old, method = "Portnoy")
  )
  new$ph.ecog[1:2] <- NA
  result <- validate_models(fits, new, weights = w, taus = taus, horizon = 400, n_bootstrap = 20)
  used <- new[!is.na(new$ph.ecog) & !is.na(new$wt.loss), ]
  linear <- function(fit) t(apply(model.matrix(~ age + sex, used) %*% coef(fit, taus), 1, sort))
  direct <- list(
    cnq = predict(fits$cnq, used, taus = taus),
    cox = survfit_quantiles(fits$cox, used, taus),
    weibull = predict(fits$weibull, used, type = "quantile", p = taus),
    log = exp(linear(fits$log)),
    days = pmax(linear(fits$days), min(old$time))
  )
  for (model in names(direct)) {
    expected <- pinball_by_hand(used$time, used$event, direct[[model]], taus, 400, weights = used$w)
    expect_equal(score_of(result, model, "pinball"), expected, label = model)
  }
  expect_identical(result$n_dropped, nrow(new) - nrow(used))
  expect_gt(result$n_dropped, 2)
})

test_that("concordance and expected risk of one coxph fit equal survival's", {
  result <- validate_models(cox, new, time = 300, n_bootstrap = 0)
  harrell <- concordance(cox, newdata = new)
  expect_equal(score_of(result, "coxph", "concordance"), harrell$concordance)
  observed <- 1 - summary(survfit(Surv(time, status) ~ 1, new), 300)$surv
  expected <- 1 - mean(summary(survfit(cox, new), 300)$surv)
  expect_equal(score_of(result, "coxph", "observed_expected"), observed / expected)
})

test_that("`outcome` names an outcome that the new data calls something else", {
  renamed <- data.frame(days = new$time, died = new$event, new[c("age", "sex")])
  expect_error(validate_models(cox, renamed), "lacks the column.*'time'.*outcome = Surv")
  expect_identical(
    validate_models(cox, renamed, Surv(days, died), n_bootstrap = 20, random_state = 1)$scores,
    validate_models(cox, new, n_bootstrap = 20, random_state = 1)$scores
  )
})

test_that("a subject's rows count as one", {
  copies <- transform(new, id = seq_along(time))[rep(seq_len(nrow(new)), 9), ]
  width <- function(...) {
    scores <- validate_models(cox, copies, n_bootstrap = 100, random_state = 1, ...)$scores
    scores$upper[1] - scores$lower[1]
  }
  expect_gt(width(cluster = id), 2 * width())
})

test_that("AUC, Brier score and IPA equal riskRegression's, from a fit or from its risks", {
  risk <- 1 - c(summary(survfit(cox, new), 300.5)$surv)
  scored <- riskRegression::Score(
    list(risk), Surv(time, event) ~ 1, new,
    times = 300.5, summary = "ipa", se.fit = FALSE
  )
  theirs <- c(scored$AUC$score$AUC, scored$Brier$score$Brier[2], scored$Brier$score$IPA[2])
  models <- list(cox = cox, risks = predicted_risks(risk, 300.5))
  result <- validate_models(models, new, censoring = "kaplan-meier")
  for (model in names(models)) {
    ours <- vapply(c("auc", "brier", "ipa"), function(name) score_of(result, model, name), 0)
    expect_equal(unname(ours), theirs)
  }
  expect_match(result$notes, "'risks' has no pinball", all = FALSE)
  drawn <- ggplot2::ggplot_build(autoplot(result))
  titles <- sub(" .*", "", drawn$layout$layout$panel)
  expect_identical(titles, c("Discrimination", "Calibration", "Overall", "Usefulness"))
  expect_in(result$smooth_calibration$observed, drawn$data[[3]]$y)
  groups <- ggplot2::ggplot_build(autoplot(result, type = "calibration"))
  expect_setequal(as.character(groups$layout$layout$panel), names(models))
})

test_that("a subgroup is validated as a cohort of its own", {
  run <- function(data, ...) validate_models(cox, data, time = 200, horizon = 300, ...)
  result <- run(new, by = sex)
  expect_equal(result$by$male$scores, run(new[new$sex == "male", ])$scores)
  expect_identical(run(new, by = "sex")$subgroups, result$subgroups)
  expect_identical(run(new, by = ~sex)$subgroups, result$subgroups)
  coded <- haven::labelled(1 + (new$sex == "male"), c(female = 1, male = 2))
  expect_equal(run(new, by = coded)$by$male$scores, result$by$male$scores)
  expect_output(print(result$by$female), "Subgroup sex = female")
  drawn <- ggplot2::layer_data(autoplot(result, type = "subgroups", metrics = "auc"), 2)
  expect_setequal(drawn$x, subset(result$subgroups, metric == "auc" & model == "coxph")$estimate)
  expect_error(run(new, by = 1:3), "`by` must name a column")
})

test_that("training rows, all or some, give apparent performance", {
  fits <- list(cox = cox, cnq = cnq(lung_formula, old, backbone = "regression"))
  for (rows in list(old, old[40:1, ])) {
    expect_identical(validate_models(fits, rows, n_bootstrap = 0)$apparent, names(fits))
  }
  expect_output(print(validate_models(cox, old)), "Apparent performance.*compare_models")
  expect_length(validate_models(fits, new, n_bootstrap = 0)$apparent, 0)
})

test_that("a model that cannot predict is listed, and drops no rows", {
  fits <- list(cox = cox, absent = coxph(Surv(time, status) ~ age + wt.loss + ph.ecog, old))
  expect_warning(
    result <- validate_models(fits, new[names(new) != "ph.ecog"], n_bootstrap = 0),
    "'absent' failed.*'ph.ecog'"
  )
  expect_identical(result$n_dropped, 0L)
  expect_identical(summary(result)$model[is.na(summary(result)$pinball)], "absent")
  expect_output(print(result), "Failures")
})

test_that("what cannot be scored is refused with the cause", {
  years <- coxph(Surv(time / 365, status) ~ age, old)
  expect_error(validate_models(list(days = cox, years = years), new), "different outcomes")
  expect_error(validate_models(c("cnq", "coxph"), new), "compare_models")
  expect_error(validate_models(list(cox, cox), new), "'coxph' twice")
  expect_error(validate_models(cox, new[0, ]), "no rows")
  expect_refusal(validate_models(cox, new, weights = absent), "`weights`.*'absent'")
  expect_error(validate_models(cox, transform(new, sex = "MALE")), "'sex' has the level 'MALE'")
  expect_error(validate_models(cox, transform(new, time = replace(time, 1, NA))), "1 missing")
})

test_that("developed on rotterdam, CNQ does no worse on gbsg than coxph with splines", {
  # gbsg has node-positive patients only, and follows them to recurrence or death.
  development <- transform(
    subset(survival::rotterdam, nodes > 0),
    rfstime = ifelse(recur == 1, rtime, dtime), status = pmax(recur, death)
  )
  external <- transform(
    survival::gbsg,
    size = cut(size, c(0, 20, 50, Inf), levels(development$size))
  )
  ns <- splines::ns
  fits <- list(
    cnq = cnq(
      Surv(rfstime, status) ~ age + meno + size + grade + nodes + pgr + er + hormon, development,
      random_state = 1
    ),
    cox = coxph(
      Surv(rfstime, status) ~ ns(age, 3) + meno + size + grade + ns(nodes, 3) + ns(pgr, 3) +
        ns(er, 3) + hormon,
      development
    )
  )
  expect_warning(result <- validate_models(fits, external, n_bootstrap = 0), "'grade' has 1")
  expect_lte(score_of(result, "cnq", "pinball"), score_of(result, "cox", "pinball"))
})

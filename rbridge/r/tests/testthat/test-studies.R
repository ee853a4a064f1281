myeloma_risk <- within(survival::mgus2, {
  etime <- ifelse(pstat == 0, futime, ptime)
  ending <- factor(ifelse(pstat == 0, 2 * death, 1), 0:2, c("censor", "pcm", "death"))
})
causes_formula <- Surv(etime, ending) ~ age + sex
two_patients <- data.frame(age = c(60, 80), sex = c("F", "M"))
causes_cnq <- cached(function() cnq(causes_formula, myeloma_risk, random_state = 1))
fitters <- list(cnq = cnq, nsotree = nsotree)

test_that("intervals and conditioning keep the rows in place", {
  rows <- lung_data[13:15, ]
  for (fit in list(lung_cnq(), lung_tree())) {
    limits <- predict(fit, rows, times = c(365, 500), confidence = 0.95)
    expect_named(limits, c("estimate", "lower", "upper"))
    expect_equal(limits$estimate, predict(fit, rows, times = c(365, 500)))
    expect_equal(unname(limits$lower < limits$upper)[, 1], c(TRUE, NA, TRUE))
    expect_named(predict(fit, rows, horizon = 365, confidence = 0.9)$upper, c("13", "14", "15"))
    expect_equal(predict(fit, rows, "incidence", times = 365), 1 - predict(fit, rows, times = 365))
    expect_equal(
      predict(fit, rows, times = 500, given = c(365, 0, 100))[, 1],
      limits$estimate[, 2] / diag(predict(fit, rows, times = c(365, 0, 100)))
    )
  }
  expect_refusal(predict(fit, rows, se.fit = TRUE), "`confidence = 0.95`")
  expect_refusal(predict(fit, rows, interval = "confidence"), "`confidence = 0.95`")
  expect_refusal(predict(fit, rows, confidence = 95), "`confidence` must be one level")
  expect_refusal(predict(fit, rows, "score", confidence = 0.9), "`confidence` is not used")
  expect_refusal(predict(fit, rows, given = 1:2), "2 times, but there are 3 rows")
  expect_refusal(predict(fit, rows, times = 100, given = 200), "after the time 100")
  expect_refusal(predict(fit, rows, given = 2000), "follow-up in training ends at 1022")
})

test_that("survfit has the limits of predict, which are near Kaplan-Meier's with no covariates", {
  fields <- c("surv", "std.err", "lower", "upper")
  for (fit_with in fitters) {
    fit <- fit_with(Surv(time, status) ~ 1, lung)
    for (start in c(0, 163)) {
      ours <- survfit(fit, times = c(300, 500), start.time = start)
      theirs <- survfit(Surv(time, status) ~ 1, lung, conf.type = "log-log", start.time = start)
      ours <- summary(ours, c(300, 500))
      theirs <- summary(theirs, c(300, 500))
      expect_lt(max(abs(unlist(ours[fields]) - unlist(theirs[fields]))), 0.04)
      expect_equal(ours[c("n.risk", "n.event")], theirs[c("n.risk", "n.event")])
    }
  }
  curves <- survfit(lung_cnq(), lung_data[1:2, ], times = 365, conf.int = 0.9)
  limits <- predict(lung_cnq(), lung_data[1:2, ], times = 365, confidence = 0.9)
  expect_equal(as.vector(summary(curves, 365)$lower), as.vector(limits$lower))
  expect_output(print(curves), "0.9LCL")
  expect_null(survfit(lung_cnq(), lung_data[1, ], se.fit = FALSE)$lower)
  expect_refusal(survfit(lung_cnq(), start.time = 2000), "`start.time` must be one time from 0")
})

test_that("a tree's start.time counts the events at that very time, as coxph's does", {
  data <- lung_data[-14, ]
  data$lp <- predict(lung_tree(), data, type = "lp")
  cox <- coxph(Surv(time, status) ~ lp, data, init = 1, control = coxph.control(iter.max = 0))
  curves <- lapply(list(lung_tree(), cox), survfit, data[1, ], start.time = 163)
  expect_equal(summary(curves[[1]], c(163, 400))$surv, summary(curves[[2]], c(163, 400))$surv)
})

test_that("a plot has the bands of predict", {
  band <- ggplot2::layer_data(autoplot(lung_cnq(), lung_data[2, ], given = 100), 2)
  limits <- predict(lung_cnq(), lung_data[2, ], times = band$x, given = 100, confidence = 0.95)
  expect_equal(band$ymin, as.vector(limits$lower))
  expect_length(autoplot(lung_cnq(), confidence = NULL)$layers, 1)
})

test_that("summary and tidy report effects that are near a Cox model's", {
  effects <- summary(lung_cnq())$effects
  female <- unlist(effects[effects$variable == "sex", c("ratio", "lower", "upper")])
  cox <- summary(coxph(lung_formula, lung_data))$conf.int["sexfemale", -2]
  expect_equal(female, cox, tolerance = 0.25, ignore_attr = TRUE)
  expect_output(print(summary(lung_cnq())), "networks.*Effects: ratios.*female +male")
  expect_equal(tidy(lung_cnq(), type = "effects")$conf.low, effects$lower)
  expect_equal(tidy(unserialize(serialize(lung_cnq(), NULL)))$estimate, effects$ratio)
})

test_that("the effect of a variable follows it through every term of the formula", {
  fit <- cnq(Surv(time, status) ~ splines::ns(karno, 2) + factor(trt) * age, veteran)
  result <- summary(fit, time = 100)$effects
  expect_equal(result$variable, c("karno", "trt", "age"))
  patients <- data.frame(karno = c(75, 40), trt = 1, age = 62)
  hazards <- -log(predict(fit, patients, times = 100))
  expect_equal(unlist(result[1, 2:3]), c(value = "75", reference = "40"))
  expect_equal(result$ratio[1], hazards[1] / hazards[2])
  fit <- cnq(Surv(time, status) ~ log(karno) + old, transform(veteran, old = age > 60))
  expect_equal(summary(fit)$effects$value, c("75", "TRUE"))
  fit <- cnq(Surv(time, status) ~ karno + old, transform(veteran, old = age > 60))
  expect_equal(summary(fit)$effects$reference, c("40", "FALSE"))
})

test_that("tidy and model.frame find the variables that lay outside the data", {
  outcome <- Surv(lung$time, lung$status)
  years <- lung$age
  fit <- cnq(outcome ~ years + sex + ph.ecog, lung_data[c("sex", "ph.ecog")], random_state = 1)
  outcome <- years <- NULL
  expect_equal(tidy(fit, taus = 0.5)[-1], tidy(lung_cnq(), taus = 0.5)[-1])
  expect_equal(model.frame(fit)$years, lung$age[-14])
})

test_that("incidences are near cause-specific Cox's, and survfit holds them as states", {
  cox <- coxph(causes_formula, myeloma_risk, id = id, ties = "breslow")
  expected <- summary(survfit(cox, two_patients), times = c(60, 120))
  for (fit in list(causes_cnq(), nsotree(causes_formula, myeloma_risk, random_state = 1))) {
    expect_output(print(fit), "Competing causes: pcm \\(115\\), death \\(860\\)")
    curves <- survfit(fit, two_patients)
    found <- summary(curves, times = c(60, 120))
    counts <- c("states", "n.risk", "n.event")
    expect_equal(found[counts], expected[counts], ignore_attr = TRUE)
    expect_lt(max(abs(found$pstate - expected$pstate)), 0.06)
    limits <- predict(fit, two_patients, times = c(60, 120), cause = "death", confidence = 0.95)
    expect_equal(t(found$pstate[, , 3]), limits$estimate, ignore_attr = TRUE)
    expect_equal(t(found$upper[, , 3]), limits$upper, ignore_attr = TRUE)
    expect_output(print(curves), "2, pcm")
    withr::with_pdf(NULL, expect_no_error(plot(curves[, "pcm"])))
    expect_equal(sum(summary(survfit(fit), times = 60)$pstate), 1)
  }
})

test_that("a stratified tree's curves of causes follow Aalen-Johansen in each stratum", {
  tree <- nsotree(Surv(etime, ending) ~ strata(sex), myeloma_risk)
  expected <- summary(survfit(Surv(etime, ending) ~ sex, myeloma_risk), times = c(60, 120))
  for (rows in list(NULL, two_patients)) {
    found <- summary(survfit(tree, rows), times = c(60, 120))
    expect_lt(max(abs(found$pstate - expected$pstate)), 0.002)
    expect_lt(max(abs(found$lower - expected$lower)), 0.01)
  }
})

test_that("every method takes a cause, by label or by position", {
  fit <- causes_cnq()
  risk <- riskRegression::predictRisk(fit, two_patients, 120, cause = 1)
  expect_equal(risk, predict(fit, two_patients, "incidence", times = 120, cause = "pcm"))
  expect_refusal(predict(fit, two_patients, "incidence", times = 120), "'death', 'pcm'")
  expect_refusal(predict(fit, two_patients, times = 120, cause = "stroke"), "'pcm', 'death'")
  expect_refusal(riskRegression::predictRisk(lung_cnq(), lung_data, 100, cause = 2), "one kind")
  expect_lt(max(as.double(colnames(predict(fit, two_patients, cause = "pcm")))), 0.16)
  expect_output(print(fit), "Cause 'pcm':.*Cause 'death':.*age")
  expect_equal(unique(summary(fit)$effects$cause), c("pcm", "death"))
  expect_equal(unique(tidy(fit, n_repeats = 1)$cause), c("pcm", "death"))
  expect_equal(nlevels(autoplot(fit)$data$cause), 2)
  expect_true(all(c(".incidence_60", ".resid") %in% names(augment(fit, times = 60, cause = 2))))
  loaded <- load_model(save_model(fit, withr::local_tempfile()))
  expect_equal(predict(loaded, two_patients, times = 120, cause = "pcm"), risk)

  score <- unname(predict(fit, type = "score", cause = "pcm"))
  is_case <- myeloma_risk$ending == "pcm"
  exit <- with(myeloma_risk, ifelse(ending == "death", Inf, etime + 0.5 * !is_case))
  comparable <- outer(exit[is_case], exit, `<`)
  agreement <- (sign(outer(score[is_case], score, `-`)) + 1) / 2
  expect_equal(glance(fit, cause = "pcm")$concordance, mean(agreement[comparable]))
})

test_that("riskRegression scores a cause, and refits to cross-validate", {
  fit <- pysurvq::cnq(causes_formula, myeloma_risk, backbone = "regression")
  withr::local_package("prodlim")
  brier <- function(models, ...) {
    riskRegression::Score(
      models, Hist(etime, ending, cens.code = "censor") ~ 1, myeloma_risk,
      cause = "death", times = 120, metrics = "brier", se.fit = FALSE, progress.bar = NULL,
      verbose = 0, ...
    )$Brier$score$Brier
  }
  risks <- unname(predict(fit, myeloma_risk, times = 120, cause = "death"))
  apparent <- brier(list(cnq = fit, risks = risks))
  expect_equal(apparent[2], apparent[3])
  validated <- brier(list(cnq = fit), split.method = "cv2", B = 1, seed = 1)
  expect_lt(validated[2], 0.85 * validated[1])
})

test_that("with delayed entry, curves follow Kaplan-Meier's from a stated time", {
  ages <- transform(survival::mgus2, exit = age + futime / 12)
  formula <- Surv(age, exit, death) ~ 1
  expected <- summary(survfit(formula, ages, start.time = 65), times = c(75, 85))
  for (fit_with in fitters) {
    fit <- fit_with(formula, ages, y = TRUE)
    expect_equal(attr(fit$y, "type"), "counting")
    expect_output(print(fit), "Delayed entry: predictions are given no event by time [34]")
    expect_refusal(predict(fit, ages[1, ], times = 25), "too few subjects were at risk")
    found <- summary(survfit(fit, ages[1, ], times = c(75, 85), start.time = 65), c(75, 85))
    expect_lt(max(abs(found$surv - expected$surv)), 0.025)
    expect_equal(survfit(fit)$start.time, fit$start_time)
    steps <- summary(survfit(fit, start.time = 65))
    expect_equal(steps$n.risk[1:9], summary(survfit(formula, ages, start.time = 65))$n.risk[1:9])
  }
  tree <- nsotree(update(formula, ~sex), ages)
  cox <- coxph(update(formula, ~sex), ages)
  expect_equal(concordance(tree)$concordance, concordance(cox)$concordance)
})

test_that("a fit that imputes predicts every row, less surely where less is known", {
  fit <- cnq(lung_formula, lung_data, missing = "impute")
  expect_equal(c(nobs(fit), nrow(model.frame(fit))), c(228, 228))
  rows <- transform(lung_data[c(1, 1), ], ph.ecog = c(1, NA))
  limits <- predict(fit, rows, times = 365, confidence = 0.95)
  expect_gt(diff(limits$upper - limits$lower), 0)
  expect_equal(dim(survfit(fit, rows)), c(data = 2))
})

test_that("recalibrate updates our fits and coxph's, and the result is a model like any other", {
  sooner <- transform(lung_data[-14, ], time = 0.6 * time)
  observed <- summary(survfit(Surv(time, status) ~ 1, sooner), c(100, 250))$surv
  for (fit in list(coxph(lung_formula, lung_data, model = TRUE), lung_tree(), lung_cnq())) {
    updated <- recalibrate(fit, sooner)
    survival <- predict(updated, sooner, times = c(100, 250))
    expect_lt(max(abs(colMeans(survival) - observed)), 0.04)
    expect_output(print(updated), "Recalibrated.*n = 227, events = 164, follow-up to 613")
    copy <- unserialize(serialize(updated, NULL))
    expect_equal(riskRegression::predictRisk(copy, sooner, c(100, 250)), 1 - survival)
    limits <- predict(copy, lung_data[13:14, ], taus = 0.5, confidence = 0.95)
    expect_equal(unname(limits$lower < limits$estimate)[, 1], c(TRUE, NA))
    profile <- patient_profiles(copy, sooner[13, ], taus = 0.5)
    expect_equal(profile$quantile, limits$estimate[1])
    withr::with_pdf(NULL, expect_s3_class(plot(updated, sooner[1:2, ]), "ggplot"))
  }
  loaded <- load_model(save_model(updated, withr::local_tempfile()))
  expect_equal(predict(loaded, sooner, times = c(100, 250)), survival)
  expect_equal(summary(survfit(updated, times = 100), 100)$surv, mean(survival[, 1]))
  expect_output(print(summary(updated)), "Concordance = 0\\.6")
  twice <- do.call(recalibrate, list(updated, sooner[1:100, ]))
  expect_lt(length(serialize(twice$call, NULL)), 1000)
})

test_that("a fit saved by the first release has curves, and asks for a refit for their limits", {
  for (name in c("cnq.rds", "nsotree-strata.rds")) {
    saved <- readRDS(test_path("version-1", name))
    curves <- survfit(saved$fit, saved$rows[1, ], times = 100)
    expect_equal(summary(curves, 100)$surv, saved$survival[1], tolerance = 1e-6)
    expect_null(curves$lower)
    expect_refusal(survfit(saved$fit, saved$rows, se.fit = TRUE), "Refit")
    expect_refusal(predict(saved$fit, saved$rows, confidence = 0.95), "Refit")
    expect_output(print(summary(saved$fit)), "n = 137")
    loaded <- load_model(save_model(saved$fit, withr::local_tempfile()))
    again <- predict(loaded, model.matrix(saved$fit, saved$rows), taus = 0.5)
    expect_equal(again, saved$median, tolerance = 1e-6)
  }
})

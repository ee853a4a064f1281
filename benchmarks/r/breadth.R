# Every public function of the R package, at its defaults unless the name says otherwise.
# The names match those of benchmarks/suites/breadth.py. Each call may use what earlier ones made.

public_calls <- alist(
  "CNQ: fit" = fit <- cnq(everything, data),
  "NSOTree: fit" = tree <- nsotree(everything, data),
  "CoxPH: fit" = cox <- coxph(everything, data, model = TRUE),
  "CNQ: quantiles" = predict(fit, data, type = "quantile"),
  "CNQ: survival" = predict(fit, data, type = "survival", times = times),
  "CNQ: rmst" = predict(fit, data, type = "rmst", horizon = horizon),
  "CNQ: incidence" = risks <- predict(fit, data, type = "incidence", times = times),
  "CNQ: quantiles, given" = predict(fit, data, type = "quantile", given = times[1]),
  "CNQ: intervals" = predict(fit, head(data, 10000), type = "quantile", confidence = 0.95),
  "CNQ: risk score" = predict(fit, data, type = "score"),
  "CNQ: concordance" = concordance(fit, newdata = data),
  "CNQ: curves" = survfit(fit, head(data, 500)),
  "CNQ: save and load" = predict(unserialize(serialize(fit, NULL)), data[1, ]),
  "NSOTree: quantiles" = predict(tree, data, type = "quantile"),
  "NSOTree: survival" = predict(tree, data, type = "survival", times = times),
  "NSOTree: rmst" = predict(tree, data, type = "rmst", horizon = horizon),
  "NSOTree: incidence" = risks <- predict(tree, data, type = "incidence", times = times),
  "NSOTree: quantiles, given" = predict(tree, data, type = "quantile", given = times[1]),
  "NSOTree: intervals" = predict(tree, head(data, 10000), type = "quantile", confidence = 0.95),
  "NSOTree: risk score" = predict(tree, data, type = "score"),
  "NSOTree: concordance" = concordance(tree, newdata = data),
  "NSOTree: curves" = survfit(tree, head(data, 500)),
  "NSOTree: save and load" = predict(unserialize(serialize(tree, NULL)), data[1, ]),
  "NSOTree: leaves" = predict(tree, data, type = "leaf"),
  "NSOTree: rules" = rules(tree),
  "NSOTree: rules on new data" = rules(tree, data),
  "NSOTree: text" = print(tree),
  "CNQ: summary" = print(summary(fit)),
  "CNQ: fit, unpenalized" = trial <- cnq(everything, data, unpenalized = "x8"),
  "CNQ: the regression alone" = cnq(everything, data, backbone = "regression"),
  "NSOTree: six risk groups" = nsotree(
    everything, data,
    leaves = "constant", max_leaves = 6, max_terms = 3
  ),
  "CNQ: fit, two causes" = causes <- cnq(everything, competing),
  "CNQ: incidence of a cause" = predict(causes, data, "incidence", times = times, cause = 1),
  "CNQ: fit, entry" = cnq(Surv(entry, time, event) ~ ., late),
  "CNQ: fit, imputing" = cnq(everything, holed, missing = "impute"),
  "NSOTree: fit, two causes" = causes <- nsotree(everything, competing),
  "NSOTree: incidence of a cause" = predict(causes, data, "incidence", times = times, cause = 1),
  "NSOTree: fit, entry" = nsotree(Surv(entry, time, event) ~ ., late),
  "NSOTree: fit, imputing" = nsotree(everything, holed, missing = "impute"),
  "landmark, 3 times" = landmark(
    Surv(entry, time, event) ~ . + cluster(id), cbind(late, id = seq_len(nrow(late))),
    at = times[1:3], window = horizon
  ),
  "recalibrate" = recalibrate(fit, data),
  "predicted_risks" = predicted_risks(risks, times),
  "tidy" = tidy(fit),
  "glance and augment" = list(glance(fit), augment(fit, newdata = data)),
  "save_model and load_model" = load_model(save_model(fit, tempfile())),
  "model.matrix" = model.matrix(fit, data),
  "predictRisk" = riskRegression::predictRisk(fit, data, times),
  "validate_models, 3 models" = validation <- validate_models(
    list(cnq = fit, nsotree = tree, cox = cox), data
  ),
  "compare_models, 3 models" = comparison <- compare_models(
    everything, data, c("cnq", "nsotree", "coxph")
  ),
  "tune, 2 candidates" = search <- tune(everything, data, space = list(width = c(16, 32))),
  "quantile_importance" = importance <- quantile_importance(fit, data),
  "group_contrast" = contrast <- group_contrast(fit, data, "x8"),
  "group_contrast, adjusted" = group_contrast(
    trial, data, "x8",
    adjusted = TRUE, measure = "rmst", horizon = horizon
  ),
  "quantile_effects" = effects <- quantile_effects(fit, data, "x0"),
  "width_terciles" = terciles <- width_terciles(fit, data),
  "patient_profiles, 5 rows" = profiles <- patient_profiles(fit, data[1:5, ]),
  "residuals" = residuals(fit),
  "project_events" = projection <- project_events(fit, data, times[-(1:5)], cutoff = times[4]),
  "plot: survival_curves" = plot(fit),
  "plot: tree" = plot(tree),
  "plot: validation" = plot(validation),
  "plot: comparison" = plot(comparison),
  "plot: search" = plot(search),
  "plot: importance" = plot(importance),
  "plot: contrast" = plot(contrast),
  "plot: effects" = plot(effects),
  "plot: terciles" = plot(terciles),
  "plot: profiles" = plot(profiles),
  "plot: projection" = plot(projection)
)

time_public_calls <- function(data) {
  grDevices::pdf(NULL)
  # A first pass on a few rows loads each library's code.
  time_each(data[1:200, ])
  time_each(data)
}

# A call that fails takes Inf seconds.
time_each <- function(data) {
  horizon <- unname(quantile(data$time, 0.8))
  scope <- list2env(list(data = data, horizon = horizon, times = horizon * (1:10) / 10))
  scope$late <- cbind(data, entry = pmin(data$time / 2, horizon / 10) * data$x8)
  scope$competing <- data
  scope$competing$event <- factor(data$event * (1 + data$x8))
  scope$holed <- data
  scope$holed$x0[data$x1 > 1] <- NA
  set.seed(0)
  vapply(names(public_calls), function(name) {
    tryCatch(seconds(suppressWarnings(eval(public_calls[[name]], scope))), error = function(error) {
      message(name, ": ", conditionMessage(error))
      Inf
    })
  }, 0)
}

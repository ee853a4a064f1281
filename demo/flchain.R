# CNQ on the serum free light chain cohort, ranked against coxph and crq. Run it with `make demo`.

library(survival)
library(pysurvq)
set.seed(1)

cohort <- transform(flchain, years = futime / 365.25)
formula <- Surv(years, death) ~ age + sex + kappa + lambda

cat("Cross-validating three models. Most of the wait is for crq.\n\n")
print(compare_models(formula, cohort, models = c("cnq", "coxph", "crq"), time = 10))

# A patient of each age, left out of the fit so that these are true predictions.
shown <- match(c(55, 65, 75, 85, 95), cohort$age)
patients <- cohort[shown, ]
rownames(patients) <- sprintf("%s, age %g", c(F = "Woman", M = "Man")[patients$sex], patients$age)
fit <- cnq(formula, cohort[-shown, ])

cat(sprintf(
  "\nYears by which each share of such patients will have died (Inf: not within %.1f years)\n",
  fit$max_time
))
print(round(predict(fit, patients), 1))

cat("\nTheir chance of being alive in ten years, with its 95% confidence interval\n")
print(round(sapply(predict(fit, patients, times = 10, confidence = 0.95), drop), 2))

picture <- file.path("build", "demo", "flchain.png")
dir.create(dirname(picture), showWarnings = FALSE, recursive = TRUE)
plot <- autoplot(patient_profiles(fit, patients)) + ggplot2::labs(x = "Years")
ggplot2::ggsave(picture, plot, width = 8, height = 4, dpi = 150)
cat("\nTheir plot is in ", picture, "\n", sep = "")

# The main job, in a new session that is told nothing about Python.

library(survival)
library(pysurvq)
set.seed(1)

formula <- Surv(futime, death) ~ age + sex + kappa + lambda
medians <- predict(cnq(formula, flchain), flchain[match(c(90, 52), flchain$age), ], taus = 0.5)
comparison <- compare_models(formula, flchain, models = c("cnq", "coxph", "crq"), n_folds = 2)
print(summary(comparison)[c("model", "pinball", "concordance")])

is_under <- function(path, variable) {
  startsWith(normalizePath(path), normalizePath(Sys.getenv(variable)))
}
vignettes <- vignette(package = "pysurvq")$results[, "Item"]
stopifnot(
  is_under(find.package("pysurvq"), "R_LIBS"),
  is_under(reticulate::import("pysurvq")$`__file__`, "WORKON_HOME"),
  is.finite(medians[1]), medians[2] == Inf,
  nrow(comparison$failures) == 0,
  summary(comparison)$model[4] == "Kaplan-Meier",
  setequal(paste0(vignettes, ".Rmd"), list.files("source/vignettes", "\\.Rmd$")),
  length(citation("pysurvq")) == 3
)

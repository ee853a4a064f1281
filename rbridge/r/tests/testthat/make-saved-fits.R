# Saves a few fits with saveRDS(), each beside its predictions, into the folder that is named on the
# command line. Keep the folders of released versions as they are: they stand for users' files.

library(survival)
library(pysurvq)

set.seed(1)
waves <- data.frame(a = rnorm(1500), b = rnorm(1500), c = rnorm(1500), status = 1)
waves$time <- 300 * rexp(1500) / exp(1.5 * sin(waves$a + waves$b + waves$c))
wide <- data.frame(matrix(rnorm(60 * 120), 60), status = 1)
wide$time <- 300 * rexp(60) / exp(1.5 * wide$X1)
quarters <- transform(veteran, time = 90 * ceiling(time / 90))

save_fit <- function(name, fit, data) {
  rows <- data[seq(1, 55, by = 9), ]
  saved <- list(
    fit = fit, rows = rows,
    median = predict(fit, rows, taus = 0.5),
    survival = predict(fit, rows, type = "survival", times = 100),
    score = predict(fit, rows, type = "score")
  )
  saveRDS(saved, file.path(commandArgs(TRUE), paste0(name, ".rds")), compress = "xz")
}

mixed <- Surv(time, status) ~ celltype * karno + splines::ns(age, 2) + factor(trt)
save_fit("cnq", cnq(mixed, veteran, n_members = 2, width = 4), veteran)
save_fit("cnq-tied", cnq(mixed, quarters, n_members = 2, width = 4), quarters)
save_fit("cnq-wide", cnq(Surv(time, status) ~ ., wide, n_members = 2, width = 4), wide)
save_fit(
  "cnq-networks",
  cnq(Surv(time, status) ~ ., waves, n_members = 4, width = 16, learning_rate = 0.02), waves
)
save_fit("nsotree", nsotree(mixed, veteran, depth = 3, penalty = 0.25), veteran)
save_fit(
  "nsotree-strata", nsotree(Surv(time, status) ~ celltype + karno + strata(trt), veteran), veteran
)

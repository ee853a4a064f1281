# Times the installed R package. benchmarks/processes.py runs this as
# Rscript tasks.R THIS_FOLDER TASK DATA.csv RESULTS.csv [ARGUMENT...]

library(survival)
library(pysurvq)

seconds <- function(expr) {
  start <- Sys.time()
  force(expr)
  as.double(Sys.time() - start, units = "secs")
}

memory <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  1024 * as.double(gsub("\\D", "", line))
}

everything <- Surv(time, event) ~ .

time_fit <- function(data, model) {
  fit <- function() match.fun(model)(everything, data, random_state = 0)
  fit()
  c(seconds = median(replicate(5, seconds(fit()))))
}

time_one_row <- function(data, model) {
  fit <- match.fun(model)(everything, data, random_state = 0)
  row <- data[1, ]
  c(seconds = median(replicate(200, seconds(predict(fit, row, type = "quantile")))))
}

# Reading a million rows from a file would itself set the peak, so they are drawn here.
fit_memory <- function(data) {
  nsotree(everything, data, penalty = 1, max_steps = 5)
  large <- list2DF(lapply(data, function(column) sample(column, 1e6, replace = TRUE)))
  gc()
  before <- memory("VmRSS")
  nsotree(everything, large, penalty = 1, max_steps = 5, random_state = 0)
  c(bytes = memory("VmHWM") - before)
}

arguments <- commandArgs(trailingOnly = TRUE)
source(file.path(arguments[1], "breadth.R"))
results <- do.call(arguments[2], c(list(read.csv(arguments[3])), as.list(arguments[-(1:4)])))
write.csv(data.frame(name = names(results), value = results), arguments[4], row.names = FALSE)

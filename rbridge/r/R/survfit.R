#' Predicted curves as a survfit object
#'
#' Gives what [survival::survfit()] gives for a Cox model, for `plot()`, `summary()`, `quantile()`
#' and other tools that read one. The curves have no standard errors.
#'
#' A curve steps at the event times of training, thinned to at most 1,000. The curves of [cnq()] are
#' smooth, so add `times` wherever you need the exact value that [predict()][predict.pysurvq_fit]
#' gives. The counts of subjects at risk are those of training, with each censoring counted at the
#' next step.
#'
#' @param formula A fit from [cnq()] or [nsotree()].
#' @param newdata A data frame with a row per curve. Without it, the result is the mean of the
#'   training rows' curves in each stratum.
#' @param times More times at which the curves should step.
#' @param se.fit,conf.int,conf.type Only `FALSE` and `"none"` are possible.
#' @param ... Not used.
#' @return An object of class `"survfit"`. An incomplete row has a curve of `NA`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex, data = lung)
#' curves <- survfit(fit, data.frame(age = 60, sex = 1:2), times = 365)
#' summary(curves, times = 365)
#' plot(curves, col = 1:2)
#' @importFrom survival survfit
#' @export
survfit.pysurvq_fit <- function(formula, newdata = NULL, times = NULL, se.fit = FALSE,
                                conf.int = FALSE, conf.type = "none", ...) {
  check_dots(...)
  if (!isFALSE(se.fit) || !isFALSE(conf.int) || !identical(conf.type, "none")) {
    refuse("These curves have no standard errors. Remove `se.fit`, `conf.int` and `conf.type`.")
  }
  fit <- formula
  if (is.null(fit$at_risk)) {
    refuse("A model read by load_model() has no counts at risk. Use predict(times = ) instead.")
  }
  design <- new_design(fit, newdata)
  times <- call_python("pysurvq._utils.checks.check_times", py_vector(as_time(times %||% double(), fit)))
  tables <- lapply(fit$at_risk, add_steps, times)
  curves <- if (is.null(newdata)) mean_curves else row_curves
  result <- curves(fit, design, tables)
  result$cumhaz <- -log(result$surv)
  result$newdata <- newdata
  result$call <- match.call()
  result$call[[1]] <- quote(survfit)
  structure(result, class = c("survfitcox", "survfit"))
}

row_curves <- function(fit, design, tables) {
  labels <- rownames(design$data)
  if (length(labels) == 0) refuse("`newdata` has no rows.")
  if (is.null(design$strata)) {
    survival <- survival_of(fit, design, tables[[1]]$time)
    return(c(tables[[1]], list(surv = drop(t(label_rows(survival, design))))))
  }
  # With strata each row has its own times, so survfit holds the curves end to end.
  survival <- vector("list", nrow(design$x))
  for (rows in split(seq_along(survival), design$strata, drop = TRUE)) {
    steps <- tables[[design$strata[rows[1]]]]$time
    survival[rows] <- asplit(survival_of(fit, design_rows(design, rows), steps), 1)
  }
  stratum <- pad_rows(as.integer(design$strata), design)
  survival <- pad_rows(survival, design)
  survival[is.na(stratum)] <- list(NA_real_ * tables[[1]]$time)
  end_to_end(stats::setNames(tables[replace(stratum, is.na(stratum), 1)], labels), survival)
}

mean_curves <- function(fit, design, tables) {
  weights <- design$weights %||% rep(1, nrow(design$x))
  means <- Map(function(rows, table) {
    total <- 0
    for (chunk in split(rows, seq_along(rows) %/% 2000)) {
      total <- total + weights[chunk] %*% survival_of(fit, design_rows(design, chunk), table$time)
    }
    drop(total) / sum(weights[rows])
  }, split(seq_along(weights), design$strata %||% 1), tables)
  if (is.null(design$strata)) c(tables[[1]], list(surv = means[[1]])) else end_to_end(tables, means)
}

survival_of <- function(fit, design, times) {
  call_method(fit, "predict_survival", py_x(design), py_vector(times))
}

end_to_end <- function(tables, survival) {
  fields <- stats::setNames(nm = names(tables[[1]]))
  c(
    lapply(fields, function(field) unlist(lapply(tables, `[[`, field), use.names = FALSE)),
    list(strata = lengths(lapply(tables, `[[`, "time")), surv = unlist(survival, use.names = FALSE))
  )
}

# For each stratum, the numbers at risk, failed and censored at those of `times` that it reaches.
count_at_risk <- function(design, times) {
  lapply(split(seq_along(design$time), design$strata %||% 1), function(rows) {
    failed <- design$event[rows] == 1
    # The models move a time of 0 to just before all others.
    time <- replace(design$time[rows], failed & design$time[rows] == 0, times[1])
    times <- c(times[times < max(time)], max(time))
    step <- findInterval(time, times, left.open = TRUE) + 1
    counts <- list(
      time = times,
      n.risk = length(rows) - findInterval(times, sort(time), left.open = TRUE),
      n.event = tabulate(step[failed], length(times)),
      n.censor = tabulate(step[!failed], length(times))
    )
    c(list(n = length(rows)), lapply(counts, `[`, counts$n.event + counts$n.censor > 0))
  })
}

add_steps <- function(table, times) {
  steps <- sort(union(table$time, times[times <= max(table$time)]))
  count <- function(values) replace(integer(length(steps)), match(table$time, steps), values)
  list(
    n = table$n, time = steps,
    n.risk = table$n.risk[findInterval(steps, table$time, left.open = TRUE) + 1],
    n.event = count(table$n.event), n.censor = count(table$n.censor)
  )
}

# The last time up to which every stratum's curve is known.
shared_follow_up <- function(fit) {
  min(fit$max_time, vapply(fit$at_risk, function(table) max(table$time), 0))
}

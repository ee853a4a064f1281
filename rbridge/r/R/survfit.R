#' Predicted curves as a survfit object
#'
#' Gives what [survival::survfit()] gives for a Cox model, for `plot()`, `summary()`, `quantile()`
#' and other tools that read one. With competing risks it gives a multi-state object, whose states
#' are `"(s0)"`, for no event yet, and the causes.
#'
#' A curve steps at the event and censoring times of training, thinned to at most 1,000 of each. The
#' curves of [cnq()] are smooth, so add `times` wherever you need the exact value that
#' [predict()][predict.pysurvq_fit] gives. The counts of subjects at risk are those of training.
#'
#' @param formula A fit from [cnq()] or [nsotree()], which may have been recalibrated.
#' @param newdata A data frame with a row per curve. Without it, the result is the mean of the
#'   training rows' curves in each stratum.
#' @param times More times at which the curves should step.
#' @param se.fit Whether to compute standard errors and confidence limits. By default they are
#'   computed if the fit knows its error.
#' @param conf.int The level of the limits.
#' @param conf.type `"log-log"`, the scale on which the limits are symmetric, or `"none"`.
#' @param start.time A time that the subjects are known to have reached with no event. As for a Cox
#'   model, events at exactly that time are still to come. With delayed entry the default is
#'   `fit$start_time`, where the risk set becomes adequate.
#' @param ... Not used.
#' @return An object of class `"survfit"`. An incomplete row has a curve of `NA`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- cnq(Surv(time, status) ~ age + sex, data = lung)
#' curves <- survfit(fit, data.frame(age = 60, sex = 1:2), times = 365)
#' summary(curves, times = 365)
#' plot(curves, col = 1:2, conf.int = TRUE)
#' survfit(fit, data.frame(age = 60, sex = 1), start.time = 365)
#' @importFrom survival survfit
#' @export
survfit.pysurvq_fit <- function(formula, newdata = NULL, times = NULL, se.fit = TRUE,
                                conf.int = 0.95, conf.type = "log-log", start.time = NULL, ...) {
  check_dots(...)
  fit <- formula
  if (is.null(fit$at_risk)) {
    refuse("A model read by load_model() has no counts at risk. Use predict(times = ) instead.")
  }
  if (!rlang::is_string(conf.type, c("log-log", "none"))) {
    refuse("`conf.type` must be \"log-log\", the scale of these limits, or \"none\".")
  }
  if (isTRUE(conf.int)) conf.int <- 0.95
  request <- list(
    confidence = if (!isFALSE(se.fit) && !isFALSE(conf.int) && conf.type != "none") conf.int,
    required = any(c("se.fit", "conf.int", "conf.type") %in% names(match.call())),
    start = if (!is.null(start.time)) check_start(start.time, fit)
  )
  design <- new_design(fit, newdata)
  tables <- lapply(fit$at_risk, add_steps, checked_times(times, "times", fit), request$start %||% 0)
  curves <- if (is.null(newdata)) mean_curves else row_curves
  result <- curves(fit, design, tables, request)
  result <- if (length(fit[["causes"]])) as_states(result, fit) else as_survival(result)
  if (!is.null(result$lower)) result <- with_errors(result, conf.int)
  start <- request$start %||% start_of(fit)
  if (start > 0) result$start.time <- start
  result$t0 <- start
  result$newdata <- newdata
  result$call <- match.call()
  result$call[[1]] <- quote(survfit)
  result
}

checked_times <- function(times, name, fit) {
  times <- py_vector(as_time(times %||% double(), fit))
  call_python("pysurvq._utils.checks.check_times", times, name)
}

check_start <- function(start, fit) {
  start <- checked_times(start, "start.time", fit)
  if (length(start) != 1 || start < start_of(fit) || start > fit$max_time) {
    refuse(sprintf(
      "`start.time` must be one time from %.8g to %.8g, where the fit predicts.",
      start_of(fit), fit$max_time
    ))
  }
  start
}

# The `estimate` and any `lower` and `upper`, as arrays of times by rows by states.
state_curves <- function(fit, design, times, request, weights = NULL) {
  if (length(times) == 0) refuse("A stratum has no follow-up at the times of these curves.")
  # Just short of the start, so that events at that very time are counted.
  given <- if (!is.null(request$start)) max(request$start * (1 - 1e-7), start_of(fit))
  distribution <- call_method(fit, "predict_distribution", py_x(design), given = given)
  call_python(
    "rbridge.curves.state_curves", distribution, as.list(fit[["causes"]]), py_vector(times),
    request$confidence,
    required = request$required, weight = py_vector(weights)
  )
}

row_curves <- function(fit, design, tables, request) {
  labels <- rownames(design$data)
  if (length(labels) == 0) refuse("`newdata` has no rows.")
  position <- pad_rows(seq_len(nrow(design$x)), design)
  if (is.null(design$strata)) {
    curves <- lapply(state_curves(fit, design, tables[[1]]$time, request), function(values) {
      structure(values[, position, , drop = FALSE], dimnames = list(NULL, labels, NULL))
    })
    return(c(tables[[1]], curves))
  }
  # With strata each row has its own times, so survfit holds the curves end to end.
  stratum <- as.integer(design$strata)[position]
  stratum[is.na(stratum)] <- c(stats::na.omit(stratum), 1)[1]
  curves <- vector("list", length(labels))
  for (rows in split(seq_along(labels), stratum)) {
    known <- position[rows][!is.na(position[rows])]
    table <- tables[[stratum[rows[1]]]]
    together <- state_curves(fit, design_rows(design, known), table$time, request)
    curves[rows] <- lapply(match(position[rows], known), function(row) {
      c(table, lapply(together, function(values) values[, row, , drop = FALSE]))
    })
  }
  end_to_end(stats::setNames(curves, labels))
}

mean_curves <- function(fit, design, tables, request) {
  weights <- design$weights %||% rep(1, nrow(design$x))
  members <- split(seq_along(weights), design$strata %||% 1)
  present <- lengths(members) > 0
  means <- Map(function(rows, table) {
    c(table, state_curves(fit, design_rows(design, rows), table$time, request, weights[rows]))
  }, members[present], tables[present])
  if (is.null(design$strata)) means[[1]] else end_to_end(means)
}

end_to_end <- function(curves) {
  join <- function(field) {
    parts <- unname(lapply(curves, `[[`, field))
    if (is.null(dim(parts[[1]]))) {
      return(unlist(parts))
    }
    do.call(rbind, lapply(parts, function(part) matrix(part, nrow(part))))
  }
  fields <- stats::setNames(nm = names(curves[[1]]))
  c(lapply(fields, join), list(strata = lengths(lapply(curves, `[[`, "time"))))
}

as_survival <- function(result) {
  shaped <- intersect(c("estimate", "lower", "upper"), names(result))
  result[shaped] <- lapply(result[shaped], function(values) {
    curves <- matrix(values, nrow(values), dimnames = dimnames(values)[1:2])
    if (ncol(curves) == 1) as.vector(curves) else curves
  })
  names(result)[names(result) == "estimate"] <- "surv"
  result$cumhaz <- -log(result$surv)
  structure(result, class = c("survfitcox", "survfit"))
}

as_states <- function(result, fit) {
  states <- c("(s0)", as.character(fit$causes))
  in_first_state <- function(counts) cbind(counts, 0 * result$n.event, deparse.level = 0)
  result[c("n.risk", "n.censor")] <- lapply(result[c("n.risk", "n.censor")], in_first_state)
  result$n.event <- cbind(0, result$n.event)
  names(result)[names(result) == "estimate"] <- "pstate"
  p0 <- as.double(states == "(s0)")
  by_stratum <- !is.null(result$strata)
  result$p0 <- if (by_stratum) matrix(p0, length(result$strata), length(p0), TRUE) else p0
  result[c("states", "type")] <- list(states, "mright")
  structure(result, class = c(if (!by_stratum) "survfitcoxms", "survfitms", "survfit"))
}

# The standard errors that the limits imply: of the cumulative hazard, or of a state's probability.
with_errors <- function(result, confidence) {
  width <- 2 * stats::qnorm((1 + confidence) / 2)
  result$logse <- is.null(result$pstate)
  if (result$logse) {
    error <- result$cumhaz * log(log(result$lower) / log(result$upper)) / width
    result$std.err <- result$std.chaz <- replace(error, result$lower == result$upper, 0)
  } else {
    result$std.err <- (result$upper - result$lower) / width
  }
  result[c("conf.type", "conf.int")] <- list("log-log", confidence)
  result
}

# For each stratum, the numbers at risk, failed and censored at the steps of its curves.
count_at_risk <- function(fit, design) {
  stratum <- if (is.null(design$strata)) 1 else as.integer(design$strata)
  tables <- call_python(
    "rbridge.curves.counts_at_risk", fit, py_y(design), py_vector(design$weights),
    py_vector(stratum), max(1, nlevels(design$strata)), as.list(fit[["causes"]])
  )
  stats::setNames(tables, levels(design$strata))
}

add_steps <- function(table, times, start) {
  steps <- sort(union(table$time, times[times <= max(0, table$time)]))
  steps <- steps[steps >= start]
  count <- function(values) {
    picked <- take_rows(values, match(steps, table$time))
    replace(picked, is.na(picked), 0)
  }
  list(
    n = table$n, time = steps,
    n.risk = table$n.risk[findInterval(steps, table$time, left.open = TRUE) + 1],
    n.event = count(table$n.event), n.censor = count(table$n.censor)
  )
}

# The last time up to which every stratum's curve is known.
shared_follow_up <- function(fit) {
  min(fit$max_time, vapply(fit$at_risk, function(table) max(0, table$time), 0))
}

# The left side of a formula. Surv()'s arguments are read here and not by Surv(), which turns a
# status that it does not know into NA, so that those rows would vanish as incomplete.

outcome_kinds <- c(
  counting = "Surv(start, stop, event) outcomes (delayed entry, time-varying covariates)",
  left = "Left-censored outcomes",
  interval = "Interval-censored outcomes",
  interval2 = "Interval-censored outcomes",
  mstate = "Multi-state outcomes (a factor as the status)",
  mright = "Multi-state outcomes (a factor as the status)",
  mcounting = "Multi-state outcomes (a factor as the status)"
)

refuse_outcome <- function(type) {
  refuse(
    outcome_kinds[[type]], " are not supported. Use right-censored Surv(time, status), ",
    "with a status of 0/1, 1/2 or FALSE/TRUE, as in `status == \"dead\"`."
  )
}

# The expressions to evaluate: `time` and `status`, or `surv` for a ready-made Surv object.
read_response <- function(response, env) {
  if (function_name(response) != "Surv") {
    return(list(surv = response))
  }
  arguments <- as.list(match.call(survival::Surv, response))[-1]
  if (is.null(arguments[["time"]])) refuse("Surv() needs a time and a status.")
  types <- c("right", "left", "interval", "counting", "interval2", "mstate")
  type <- check_choice(eval(arguments$type, env) %||% "right", "type", types)
  if (type != "right") refuse_outcome(type)
  if (!is.null(arguments$time2) && !is.null(arguments$event)) refuse_outcome("counting")
  time <- arguments[["time"]]
  if (!is.null(arguments$origin)) time <- call("-", time, arguments$origin)
  drop_null(list(time = time, status = arguments$event %||% arguments$time2))
}

# `coding` is training's: the unit of a difftime, and whether 2 marks an event.
evaluate_outcome <- function(expressions, variables, env, n_rows, coding = NULL) {
  scope <- list2env(variables, parent = env)
  values <- lapply(expressions, function(expr) evaluate(expr, label_of(expr), scope, n_rows))
  if (!is.null(expressions$surv)) {
    return(unpack_surv(values$surv, label_of(expressions$surv)))
  }
  time <- values$time
  status <- values$status %||% rep(1, length(time))
  if (is.factor(status)) refuse_outcome("mright")
  unit <- coding$unit %||% if (inherits(time, "difftime")) units(time)
  if (inherits(time, "difftime")) time <- as.double(time, units = unit)
  subject <- function(role) paste("The", role, quoted(label_of(expressions[[role]])))
  check_numbers(time, subject("time"), n_rows, "Convert it to a length of time.")
  check_numbers(status, subject("status"), n_rows, "Recode it as 0/1 or FALSE/TRUE.")
  status <- if (is.double(status)) as.double(unclass(status)) else as.integer(unclass(status))
  highest <- max(status, 1, na.rm = TRUE)
  # Rows that are all 1 are censored if training was coded 1/2, and events otherwise.
  two_is_event <- min(status, 1, na.rm = TRUE) == 1 &&
    (highest == 2 || highest == 1 && isTRUE(coding$two_is_event))
  is_flag <- is.logical(values$status)
  list(
    time = as.double(unclass(time)),
    event = if (two_is_event && !is_flag) status - 1L else status,
    coding = list(unit = unit, two_is_event = two_is_event)
  )
}

check_numbers <- function(value, subject, n_rows, remedy) {
  if (kind_of(value) != "numeric") {
    refuse(subject, " is ", kind_of(value), example_of(value), ". ", remedy)
  }
  if (length(value) != n_rows) {
    refuse(subject, " has ", length(value), " value(s), but the data have ", n_rows, " rows.")
  }
}

unpack_surv <- function(value, label) {
  if (!inherits(value, "Surv")) {
    refuse("The left side of the formula must be Surv(time, status), not ", quoted(label), ".")
  }
  if (attr(value, "type") != "right") refuse_outcome(attr(value, "type"))
  value <- unname(unclass(value))
  list(time = value[, 1], event = value[, 2])
}

as_time <- function(times, object) {
  if (!inherits(times, "difftime")) {
    return(times)
  }
  unit <- object$blueprint$outcome$coding$unit
  if (is.null(unit)) {
    refuse("The model's times had no unit, so a difftime cannot be used. Give numbers instead.")
  }
  as.double(times, units = unit)
}

# The left side of a formula. Surv()'s arguments are read here and not by Surv(), which turns a
# status that it does not know into NA, so that those rows would vanish as incomplete.

censoring_kinds <- c(left = "Left", interval = "Interval", interval2 = "Interval")

check_censoring <- function(type) {
  if (type %in% names(censoring_kinds)) {
    refuse(
      censoring_kinds[[type]], "-censored outcomes are not supported. Use Surv(time, status), ",
      "or Surv(start, stop, status) for delayed entry."
    )
  }
}

# The expressions to evaluate: `time`, `status` and `entry`, or `surv` for a ready-made Surv object.
read_response <- function(response, env) {
  if (function_name(response) != "Surv") {
    return(list(surv = response))
  }
  arguments <- as.list(match.call(survival::Surv, response))[-1]
  if (is.null(arguments[["time"]])) refuse("Surv() needs a time and a status.")
  has_entry <- !is.null(arguments$time2) && !is.null(arguments$event)
  implied <- if (has_entry) "counting" else "right"
  types <- c("right", "left", "interval", "counting", "interval2", "mstate")
  type <- check_choice(eval(arguments$type, env) %||% implied, "type", types)
  check_censoring(type)
  if (!type %in% c(implied, "mstate")) {
    refuse("Surv() has the wrong number of arguments for type ", quoted(type), ".")
  }
  times <- if (has_entry) arguments[c("time2", "time")] else arguments["time"]
  if (!is.null(arguments$origin)) times <- lapply(times, \(time) call("-", time, arguments$origin))
  status <- arguments$event %||% arguments$time2
  if (type == "mstate" && !is.null(status)) status <- call("as.factor", status)
  drop_null(list(time = times[[1]], status = status, entry = if (has_entry) times[[2]]))
}

# An outcome has `time`, `event` (0 or 1), and `entry` and `cause` if it needs them. `cause` is a
# factor whose first level is censoring. `coding` is training's: the unit of a difftime, whether 2
# marks an event, and the labels of censoring and of the causes.
evaluate_outcome <- function(expressions, variables, env, n_rows, coding = NULL) {
  scope <- list2env(variables, parent = env)
  values <- lapply(expressions, function(expr) evaluate(expr, label_of(expr), scope, n_rows))
  if (!is.null(expressions$surv)) {
    return(unpack_surv(values$surv, label_of(expressions$surv)))
  }
  subject <- function(role) paste("The", role, quoted(label_of(expressions[[role]])))
  unit <- coding$unit %||% if (inherits(values$time, "difftime")) units(values$time)
  read_times <- function(role) {
    time <- values[[role]]
    if (inherits(time, "difftime")) time <- as.double(time, units = unit %||% units(time))
    check_numbers(time, subject(role), n_rows, "Convert it to a length of time.")
    if (inherits(time, "integer64")) as.double(time) else as.double(unclass(time))
  }
  times <- list(time = read_times("time"), entry = if (!is.null(values$entry)) read_times("entry"))
  status <- values$status %||% rep(1, n_rows)
  ending <- if (is.factor(status) || !is.null(coding$causes)) {
    read_causes(status, subject("status"), n_rows, coding)
  } else {
    read_events(status, subject("status"), n_rows, coding)
  }
  ending$coding$unit <- unit
  c(times, ending)
}

read_events <- function(status, subject, n_rows, coding) {
  check_numbers(status, subject, n_rows, paste("Recode it as 0/1 or FALSE/TRUE or,", causes_advice))
  is_flag <- is.logical(status)
  status <- if (inherits(status, "integer64")) as.double(status) else as.double(unclass(status))
  highest <- max(status, 1, na.rm = TRUE)
  # Rows that are all 1 are censored if training was coded 1/2, and events otherwise.
  two_is_event <- min(status, 1, na.rm = TRUE) == 1 &&
    (highest == 2 || highest == 1 && isTRUE(coding$two_is_event))
  list(
    event = if (two_is_event && !is_flag) status - 1 else status,
    coding = list(two_is_event = two_is_event)
  )
}

causes_advice <- "for competing events, as a factor whose first level is censoring."

# New rows are matched to training by label, since their factor may lack a level, even the first.
read_causes <- function(status, subject, n_rows, coding) {
  check_length(status, subject, n_rows)
  if (is.null(coding$causes)) {
    check_first_level(levels(status), subject)
    coding <- list(censored = levels(status)[1], causes = levels(status)[-1])
  }
  cause <- factor(as.character(status), c(coding$censored, coding$causes))
  if (length(unknown <- unique(status[is.na(cause) & !is.na(status)]))) {
    refuse(
      subject, " has ", quoted(unknown), ", but training had ", quoted(coding$censored),
      " for censoring and the cause(s) ", quoted(coding$causes), "."
    )
  }
  list(event = as.double(as.integer(cause) > 1), cause = cause, coding = coding)
}

# factor() sorts its levels, which can put a cause first.
check_first_level <- function(levels, subject) {
  means_censoring <- grepl("^(censor(ed|ing)?|alive|living)$", levels, ignore.case = TRUE)
  if (any(means_censoring) && !means_censoring[1]) {
    caution(
      subject, " has the first level ", quoted(levels[1]), ", which is therefore censoring, and ",
      quoted(levels[means_censoring]), " is an event. If that is wrong, use relevel()."
    )
  }
}

# The label that Python knows a cause by. As in riskRegression, a number that is no label is a
# position among the causes.
cause_label <- function(cause, causes) {
  if (is.null(cause)) {
    return(NULL)
  }
  if (!is.atomic(cause) || length(cause) != 1 || is.na(cause)) {
    refuse("`cause` must be one label or number.")
  }
  if (is.null(causes)) {
    if (cause != 1) refuse("`cause` is ", quoted(cause), ", but there is only one kind of event.")
    return(NULL)
  }
  if (as.character(cause) %in% causes) {
    return(as.character(cause))
  }
  if (!is.numeric(cause) || !cause %in% seq_along(causes)) {
    refuse("`cause` is ", quoted(cause), ", but the causes are ", quoted(causes), ".")
  }
  causes[cause]
}

check_numbers <- function(value, subject, n_rows, remedy) {
  if (kind_of(value) != "numeric") {
    refuse(subject, " is ", kind_of(value), example_of(value), ". ", remedy)
  }
  check_length(value, subject, n_rows)
}

check_length <- function(value, subject, n_rows) {
  if (length(value) != n_rows) {
    refuse(subject, " has ", length(value), " value(s), but the data have ", n_rows, " rows.")
  }
}

unpack_surv <- function(value, label) {
  if (!inherits(value, "Surv")) {
    refuse("The left side of the formula must be Surv(time, status), not ", quoted(label), ".")
  }
  check_censoring(attr(value, "type"))
  causes <- attr(value, "states")
  columns <- unname(unclass(value))
  status <- columns[, ncol(columns)]
  outcome <- list(
    time = columns[, ncol(columns) - 1], entry = if (ncol(columns) == 3) columns[, 1],
    event = as.double(status > 0)
  )
  if (!is.null(causes)) {
    censored <- utils::tail(make.unique(c(causes, "censored")), 1)
    outcome$cause <- factor(status, c(0, seq_along(causes)), c(censored, causes))
    outcome$coding <- list(censored = censored, causes = causes)
  }
  outcome
}

as_time <- function(times, object) {
  in_unit(times, object$blueprint$outcome$coding$unit)
}

in_unit <- function(times, unit) {
  if (!inherits(times, "difftime")) {
    return(times)
  }
  if (is.null(unit)) {
    refuse("The model's times had no unit, so a difftime cannot be used. Give numbers instead.")
  }
  as.double(times, units = unit)
}

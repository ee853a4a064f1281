#' Rows for forecasts from repeated measurements
#'
#' At each landmark time, keeps the subjects who are still at risk, with the covariates last known
#' then, and stacks them. A model fitted to the result forecasts from a patient's latest values.
#' Nothing measured after a landmark enters its rows, and a missing value is filled from the
#' subject's earlier rows.
#'
#' @param formula `Surv(start, stop, event) ~ covariates + cluster(id)`. Each row holds the
#'   covariates as they were at its `start`. `event` may be a factor of competing causes.
#' @param data A data frame with a row for each interval, as from [survival::tmerge()].
#' @param at The landmark times.
#' @param window How far ahead of each landmark to follow its subjects.
#' @return A data frame with a row for each subject at each landmark. It has the columns that the
#'   right side of `formula` uses, untransformed, and three more: `landmark`; `time`, from the
#'   landmark to the event, censored at `window`; and `status`. Fit it with
#'   `Surv(time, status) ~ landmark + covariates + cluster(id)`.
#' @examplesIf pysurvq_available()
#' library(survival)
#' first <- pbcseq[!duplicated(pbcseq$id), c("id", "age", "futime", "status")]
#' visits <- tmerge(first[1:2], first, id, death = event(futime, status == 2))
#' visits <- tmerge(visits, pbcseq, id, bili = tdc(day, bili))
#' stacked <- landmark(
#'   Surv(tstart, tstop, death) ~ age + bili + cluster(id), visits,
#'   at = 365 * 0:4, window = 1825
#' )
#' fit <- cnq(Surv(time, status) ~ landmark + age + log(bili) + cluster(id), stacked)
#' predict(fit, data.frame(landmark = 730, age = 50, bili = c(1, 6)), "survival", times = 1825)
#' @export
landmark <- function(formula, data, at, window) {
  if (missing(at) || missing(window)) refuse("Give the landmark times `at`, and a `window`.")
  formula <- check_formula(formula, parent.frame())
  env <- environment(formula)
  data <- as_table(data, "data")
  outcome <- evaluate_outcome(read_response(formula[[2]], env), as.list(data), env, nrow(data))
  terms <- lapply(labels(stats::terms(formula, data = data)), str2lang)
  columns <- landmark_columns(terms, data, env)
  subject <- landmark_subjects(terms, data, env, has_entry = !is.null(outcome$entry))

  # Python carries row numbers forward in place of the values, so a column may be of any class.
  known <- lapply(columns, \(column) ifelse(stats::complete.cases(column), seq_len(nrow(data)), NA))
  unit <- outcome$coding$unit
  stacked <- naming_rows(row_names = rownames(data), call_python(
    "rbridge.landmarks.stack", unname(lapply(known, py_vector)), py_y(outcome), py_vector(subject),
    at = py_vector(in_unit(at, unit)), window = in_unit(window, unit)
  ))
  result <- list2DF(nrow = length(stacked$time))
  for (position in seq_along(columns)) {
    result[[names(columns)[position]]] <- take_rows(columns[[position]], stacked$rows[, position])
  }
  result$landmark <- stacked$landmark
  result$time <- stacked$time
  result$status <- if (is.null(outcome$cause)) {
    as.integer(stacked$event)
  } else {
    labels <- levels(outcome$cause)
    factor(ifelse(stacked$event, unlist(stacked$cause), labels[1]), labels)
  }
  result
}

landmark_columns <- function(terms, data, env) {
  used <- unique(unlist(lapply(terms, all.vars)))
  outside <- setdiff(used, names(data))
  is_constant <- vapply(outside, \(name) !NROW(get0(name, env)) %in% c(0, nrow(data)), NA)
  if (!all(is_constant)) refuse("`data` lacks the column(s) ", quoted(outside[!is_constant]), ".")
  if (length(taken <- intersect(setdiff(used, outside), c("landmark", "time", "status")))) {
    refuse("The result has its own column ", quoted(taken), ". Rename that covariate.")
  }
  as.list(data)[setdiff(used, outside)]
}

landmark_subjects <- function(terms, data, env, has_entry) {
  cluster <- Filter(\(term) function_name(term) == "cluster", terms)
  if (length(cluster) == 0 && !has_entry) {
    return(NULL)
  }
  if (length(cluster) != 1) {
    refuse("The formula needs one cluster(id) term, to say which rows belong to one subject.")
  }
  subject <- eval(cluster[[1]][[2]], data, env)
  match(subject, unique(subject[!is.na(subject)]))
}

# Runs coxph and crq, and reads the predictions of coxph, crq and survreg fits.
#
# The R package, rpy2 and crq's child process all load this one file, so it uses nothing else
# of the package. A "reading" is a list of plain numbers that rbridge/readings.py turns into a
# predicted distribution.

refuse <- function(...) stop(..., call. = FALSE)

quoted <- function(names) paste0("'", names, "'", collapse = ", ")

# Calls `fun` and returns its value, warnings and error as data, for a caller outside R.
capture_conditions <- function(fun, ...) {
  warnings <- character()
  keep <- function(condition) {
    warnings <<- union(warnings, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  result <- tryCatch(
    list(value = withCallingHandlers(fun(...), warning = keep)),
    error = function(condition) list(error = conditionMessage(condition))
  )
  c(result, list(warnings = warnings))
}

# Fitting to a matrix ------------------------------------------------------------------------

fit_coxph <- function(x, time, event, weight, ties) {
  formula <- survival::Surv(time, event) ~ x
  if (ncol(x) == 0) formula[[3]] <- 1
  fit <- survival::coxph(formula, weights = weight, ties = ties, robust = FALSE)
  list(
    coefficients = estimable(fit$coefficients),
    means = as.double(fit$means),
    training = coxph_training(fit)
  )
}

# crq can kill its process: only crq_child() may call this.
fit_crq <- function(x, response, event, weight, method) {
  if (!requireNamespace("quantreg", quietly = TRUE)) {
    refuse("crq needs the R package quantreg. Add it with install.packages(\"quantreg\").")
  }
  # With a constant or collinear column, crq silently gives NA for every coefficient.
  decomposition <- qr(cbind(1, scale(x, scale = FALSE)))
  kept <- sort(decomposition$pivot[seq_len(decomposition$rank)])
  if (length(kept) >= nrow(x)) {
    refuse("crq needs more rows than columns, but has ", nrow(x), " and ", ncol(x), ". Drop some.")
  }
  data <- list(y = survival::Surv(response, event), design = cbind(1, x)[, kept, drop = FALSE])
  if (all(weight == weight[1])) weight <- NULL
  fit <- quantreg::crq(y ~ design - 1, data = data, weights = weight, method = method)
  process <- crq_process(fit)
  coefficients <- matrix(0, ncol(x) + 1, length(process$levels))
  coefficients[kept, ] <- process$coefficients
  rbind(process$levels, coefficients)
}

# The program of the child process. rbridge/crq_process.py writes and reads these files.
crq_child <- function(folder, n_rows, method) {
  input <- file.path(folder, "input")
  table <- matrix(readBin(input, "double", file.size(input) / 8), as.integer(n_rows))
  result <- capture_conditions(
    fit_crq, table[, -(1:3), drop = FALSE], table[, 1], table[, 2], table[, 3], method
  )
  for (kind in c("warnings", "error")) {
    writeLines(enc2utf8(as.character(result[[kind]])), file.path(folder, kind), useBytes = TRUE)
  }
  writeBin(as.double(result$value), file.path(folder, "solution"))
}

# Reading a fit ------------------------------------------------------------------------------

is_baseline <- function(fit) {
  class(fit)[1] %in% c("coxph", "coxph.penal", "coxph.null", "crq", "survreg", "survreg.penal")
}

read_fit <- function(fit, newdata) {
  check_fit(fit)
  if (inherits(fit, "coxph")) {
    read_coxph(fit, newdata)
  } else if (inherits(fit, "crq")) {
    read_crq(fit, newdata)
  } else {
    read_survreg(fit, newdata)
  }
}

check_fit <- function(fit) {
  if (!is_baseline(fit)) {
    refuse("Expected a coxph, crq or survreg fit, not an object of class ", quoted(class(fit)[1]))
  }
  check_terms(fit$terms)
}

check_terms <- function(terms) {
  variables <- Filter(is.call, as.list(attr(terms, "variables"))[-1])
  called <- vapply(variables, function(call) utils::tail(all.names(call[[1]]), 1), "")
  unsupported <- grep("^(tt|offset|frailty([.].*)?)$", called, value = TRUE)
  if (length(unsupported) > 0) {
    refuse(unsupported[1], "() terms are not supported. Leave it out of the formula.")
  }
}

# The fit's left side with time in its own units, and whether the fit took the log of that time.
response_of <- function(terms) {
  response <- terms[[2]]
  if (is.call(response) && "Surv" %in% all.names(response[[1]])) {
    matched <- match.call(survival::Surv, response)
    time <- matched$time
    if (is.call(time) && identical(time[[1]], quote(log)) && length(time) == 2) {
      matched$time <- time[[2]]
      return(list(call = matched, logged = TRUE))
    }
  }
  list(call = response, logged = FALSE)
}

read_coxph <- function(fit, newdata) {
  frame <- new_frame(fit, newdata, fit$n)
  log_risk <- double(nrow(frame))
  if (length(fit$coefficients) > 0) {
    beta <- estimable(fit$coefficients)
    log_risk <- as.double(stats::model.matrix(fit, data = frame) %*% beta) - sum(fit$means * beta)
  }
  training <- coxph_training(fit)
  stratum <- match_strata(fit, frame, training$strata)
  training$strata <- NULL
  list(kind = "coxph", training = training, log_risk = log_risk, stratum = stratum)
}

# What the baseline hazard is estimated from.
coxph_training <- function(fit) {
  stratified <- length(strata_columns(fit)) > 0
  rebuild <- is.null(fit[["y"]]) || (stratified && is.null(fit$strata))
  frame <- if (rebuild) training_frame(fit, "x = TRUE")
  strata <- if (is.null(frame)) fit$strata else strata_of(fit, frame)
  outcome <- training_outcome(fit, frame)
  n_rows <- length(outcome$time)
  strata <- if (stratified) droplevels(strata) else factor(integer(n_rows))
  c(outcome, list(
    weight = if (is.null(fit$weights)) rep(1, n_rows) else as.double(fit$weights),
    log_risk = as.double(fit$linear.predictors),
    stratum = as.double(strata),
    strata = levels(strata),
    ties = if (identical(fit$method, "efron")) "efron" else "breslow"
  ))
}

read_crq <- function(fit, newdata) {
  if (!fit$method %in% c("Portnoy", "PengHuang")) {
    refuse("A crq fit must use method = \"Portnoy\" or \"PengHuang\", not ", quoted(fit$method))
  }
  # A crq fit keeps neither its factor levels nor its follow-up.
  training <- droplevels(training_frame(fit))
  design <- stats::model.matrix(fit$terms, training, fit$contrasts)
  process <- crq_process(fit)
  check_crq_data(fit, design, stats::model.weights(training))
  fit$xlevels <- stats::.getXlevels(fit$terms, training)
  fit$contrasts <- attr(design, "contrasts")
  frame <- new_frame(fit, newdata, nrow(training))
  c(process, list(
    kind = "crq",
    design = unname(stats::model.matrix(attr(frame, "terms"), frame)),
    logged = response_of(fit$terms)$logged,
    time = training_outcome(fit, training)$time
  ))
}

# The levels that crq solved for, and its coefficients there. coef() is linear between them.
crq_process <- function(fit) {
  solution <- unname(fit$sol)
  usable <- colSums(!is.finite(solution)) == 0
  usable <- cumprod(usable & c(TRUE, diff(solution[1, ]) >= 0)) == 1
  if (length(unique(solution[1, usable])) < 2) {
    refuse(
      "crq could not estimate any level. There may be too few events for so many covariates, ",
      "or a constant or collinear one."
    )
  }
  list(
    levels = solution[1, usable],
    coefficients = solution[-c(1, nrow(solution)), usable, drop = FALSE]
  )
}

# Compares the mean fitted value that crq recorded with the one that `design` gives.
check_crq_data <- function(fit, design, weights) {
  coefficients <- fit$sol[-c(1, nrow(fit$sol)), 1]
  if (ncol(design) != length(coefficients)) refuse_changed_data()
  fitted <- design %*% coefficients
  recorded <- fit$sol[nrow(fit$sol), 1]
  if (fit$method == "Portnoy") {
    recorded <- mean(fit$fitted.values[, 1])
    if (!is.null(weights)) fitted <- fitted * weights
  }
  if (!isTRUE(all.equal(mean(fitted), unname(recorded)))) refuse_changed_data()
}

read_survreg <- function(fit, newdata) {
  if (!is.character(fit$dist)) {
    refuse("A survreg fit must name one of survreg's own distributions.")
  }
  family <- survival::survreg.distributions[[fit$dist]]
  logs <- sum(!is.null(family$trans), response_of(fit$terms)$logged)
  if (logs > 1) {
    refuse("dist = \"", fit$dist, "\" takes the log of time itself. Remove log() from Surv().")
  }
  frame <- new_frame(fit, newdata, length(fit$linear.predictors))
  stratum <- if (length(fit$scale) > 1) match_strata(fit, frame, names(fit$scale)) else 1
  list(
    kind = "survreg",
    family = if (is.null(family$dist)) fit$dist else family$dist,
    df = as.double(fit$parms),
    location = as.double(stats::model.matrix(fit, frame) %*% estimable(fit$coefficients)),
    scale = rep_len(as.double(fit$scale[stratum]), nrow(frame)),
    logged = logs == 1,
    time = training_outcome(fit)$time
  )
}

# An aliased coefficient is NA, and contributes nothing.
estimable <- function(coefficients) as.double(replace(coefficients, is.na(coefficients), 0))

# Training data and new data -----------------------------------------------------------------

training_frame <- function(fit, setting = NULL) {
  fit$call$formula <- fit$terms
  frame <- tryCatch(stats::model.frame(fit), error = function(condition) {
    refuse(
      "The data that this model was fitted to is needed, but cannot be found (",
      conditionMessage(condition), "). Keep it under the name that the fit's call uses",
      if (!is.null(setting)) paste(", or refit with", setting), "."
    )
  })
  recorded <- fit[["y"]]
  if (!is.null(recorded) && !isTRUE(all.equal(c(unclass(recorded)), c(unclass(frame[[1]]))))) {
    refuse_changed_data()
  }
  frame
}

refuse_changed_data <- function() {
  refuse("The data that this model was fitted to has changed since. Restore it, or refit.")
}

# `frame` is needed, and so rebuilt, only if the fit did not keep its outcome.
training_outcome <- function(fit, frame = training_frame(fit)) {
  y <- if (is.null(fit[["y"]])) frame[[1]] else fit[["y"]]
  if (attr(y, "type") != "right") {
    refuse(
      "Only right-censored outcomes, Surv(time, event), are supported; this model's is of type ",
      quoted(attr(y, "type")), "."
    )
  }
  time <- as.double(y[, 1])
  # Rounding undoes the error of exp(log(time)), which could end follow-up just before its last day.
  if (response_of(fit$terms)$logged) time <- signif(exp(time), 13)
  list(time = time, event = as.double(y[, 2]))
}

# The model frame of `newdata`, with the knots, factor levels and contrasts of training.
new_frame <- function(fit, newdata, n_training) {
  terms <- stats::delete.response(fit$terms)
  refuse_absent(terms, newdata, n_training)
  frame <- stats::model.frame(terms, newdata, na.action = stats::na.pass)
  unusable <- vapply(frame, function(column) anyNA(column) || any(is.infinite(column)), TRUE)
  if (any(unusable)) {
    refuse(
      "The new data has missing or infinite values in ", quoted(names(frame)[unusable]),
      ". Impute them or drop those rows."
    )
  }
  for (name in intersect(names(fit$xlevels), names(frame))) {
    frame[[name]] <- with_levels(frame[[name]], fit$xlevels[[name]], name)
    if (!is.null(fit$contrasts[[name]])) attr(frame[[name]], "contrasts") <- fit$contrasts[[name]]
  }
  stats::.checkMFClasses(attr(fit$terms, "dataClasses"), frame)
  frame
}

# A name outside the data may be a constant, such as knots, but never a column of training.
refuse_absent <- function(terms, newdata, n_training) {
  is_absent <- function(name) {
    value <- get0(name, environment(terms))
    is.null(value) || is.function(value) || NROW(value) >= n_training
  }
  absent <- Filter(is_absent, setdiff(all.vars(terms), names(newdata)))
  if (length(absent) > 0) {
    refuse("The new data lacks the column(s) ", quoted(absent), ", which the model uses.")
  }
}

with_levels <- function(column, levels, name) {
  if (!is.factor(column) && !is.character(column)) {
    refuse("Variable ", quoted(name), " was a factor in training. Convert it to a factor.")
  }
  labels <- as.character(column)
  codes <- match(labels, levels)
  if (grepl("^(survival::)?strata[(]", name)) codes <- match(unpadded(labels), unpadded(levels))
  if (anyNA(codes)) {
    refuse(
      "Variable ", quoted(name), " has the level ", quoted(labels[is.na(codes)][1]),
      ", which was not seen in training. Recode it as one of ", quoted(levels), "."
    )
  }
  structure(codes, levels = levels, class = "factor")
}

# strata(a, b) pads its labels to the widest that is present, which differs between data sets.
unpadded <- function(labels) gsub(" +(,|$)", "\\1", labels)

strata_columns <- function(fit) survival::untangle.specials(fit$terms, "strata", 1)$vars

strata_of <- function(fit, frame) {
  columns <- strata_columns(fit)
  if (length(columns) == 1) {
    return(frame[[columns]])
  }
  survival::strata(frame[columns], shortlabel = TRUE)
}

match_strata <- function(fit, frame, known) {
  if (length(strata_columns(fit)) == 0) {
    return(rep(1, nrow(frame)))
  }
  as.double(with_levels(strata_of(fit, frame), known, "strata()"))
}

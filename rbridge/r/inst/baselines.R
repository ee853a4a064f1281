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

# Python estimates the baseline and the error from the coefficients.
fit_coxph <- function(x, y, weight, ties) {
  formula <- if (ncol(x) == 0) y ~ 1 else y ~ x
  fit <- survival::coxph(formula, weights = weight, ties = ties, robust = FALSE)
  list(coefficients = estimable(fit$coefficients), means = as.double(fit$means))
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
  read <- c("coxph", "coxph.penal", "coxph.null", "coxphms", "crq", "survreg", "survreg.penal")
  class(fit)[1] %in% read
}

# Reads what holds for any new rows, once. `model` is the reading, `variables` are the names that
# the formula reads, and the rest is for read_rows(). `with_error` adds what intervals need.
read_fit <- function(fit, with_error = TRUE) {
  check_fit(fit)
  read <- if (inherits(fit, "coxph")) {
    read_coxph(fit, with_error)
  } else if (inherits(fit, "crq")) {
    read_crq(fit)
  } else {
    read_survreg(fit)
  }
  training <- read$model$training
  if (!response_of(fit$terms)$logged && is.null(training$entry)) {
    refuse_logged_column(fit, training$time)
  }
  c(read, list(variables = all.vars(attr(covariate_terms(fit$terms), "predvars"))))
}

describe_read <- function(read) read[c("model", "variables")]

# The design and the stratum of each new row, for the result of read_fit().
read_rows <- function(read, newdata) {
  fit <- read$fit
  frame <- new_frame(fit, newdata, length(read$model$training$time))
  stratum <- rep(1, nrow(frame))
  if (length(read$strata) > 0) {
    stratum <- as.double(with_levels(strata_of(fit, frame), read$strata, "strata()"))
  }
  list(design = design_of(fit, frame), stratum = stratum)
}

design_of <- function(fit, frame) {
  frame <- with_contrasts(frame, fit)
  design <- if (inherits(fit, "crq")) {
    stats::model.matrix(attr(frame, "terms"), frame)
  } else if (length(fit$coefficients) > 0) {
    stats::model.matrix(fit, frame)
  }
  matrix(as.double(design), nrow(frame))
}

check_fit <- function(fit) {
  if (!is_baseline(fit)) {
    refuse("Expected a coxph, crq or survreg fit, not an object of class ", quoted(class(fit)[1]))
  }
  if (inherits(fit, "coxphms")) {
    refuse(
      "A multi-state coxph fit is not supported. For competing risks, fit riskRegression::CSC(), ",
      "or let compare_models() fit \"coxph\" to each cause."
    )
  }
  if ("fgstatus" %in% all.vars(fit$terms[[2]])) {
    refuse(
      "A coxph fit to the rows of finegray() is not supported. Fit riskRegression::FGR(), or let ",
      "compare_models() fit \"finegray\"."
    )
  }
  if (inherits(fit, "crq") && !fit$method %in% c("Portnoy", "PengHuang")) {
    refuse("A crq fit must use method = \"Portnoy\" or \"PengHuang\", not ", quoted(fit$method))
  }
  check_terms(fit$terms)
  invisible(response_of(fit$terms))
}

check_terms <- function(terms) {
  called <- vapply(as.list(attr(terms, "variables"))[-1], called_name, "")
  unsupported <- grep("^(tt|offset|frailty([.].*)?)$", called, value = TRUE)
  if (length(unsupported) > 0) {
    refuse(unsupported[1], "() terms are not supported. Leave it out of the formula.")
  }
}

# The function that an expression calls, without its package; "" if it is no call.
called_name <- function(expr) if (is.call(expr)) utils::tail(all.names(expr[[1]]), 1) else ""

read_coxph <- function(fit, with_error) {
  stratified <- length(strata_columns(fit)) > 0
  rebuild <- is.null(fit[["y"]]) || (stratified && is.null(fit$strata))
  frame <- if (rebuild) training_frame(fit, "x = TRUE")
  training <- training_outcome(fit, frame)
  strata <- factor(integer(length(training$time)))
  if (stratified) strata <- droplevels(fit$strata %or% checked_strata(fit, frame))
  model <- list(
    kind = "coxph", training = training, stratum = as.double(strata),
    log_risk = as.double(fit$linear.predictors),
    coefficients = estimable(fit$coefficients), means = as.double(fit$means),
    ties = if (identical(fit$method, "efron")) "efron" else "breslow"
  )
  if (with_error) {
    model$error <- tryCatch(coxph_error(fit, frame), error = function(condition) {
      list(reason = paste("This coxph fit gives no intervals.", conditionMessage(condition)))
    })
  }
  list(fit = fit, model = model, strata = if (stratified) levels(strata))
}

`%or%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# A fit does not record its strata, but its likelihood depends on which rows share one.
checked_strata <- function(fit, frame) {
  strata <- strata_of(fit, frame)
  data <- list(y = fit[["y"]] %or% frame[[1]], score = fit$linear.predictors, group = strata)
  scope <- list2env(list(strata = survival::strata, offset = stats::offset), parent = baseenv())
  formula <- stats::as.formula(quote(y ~ offset(score) + strata(group)), scope)
  again <- do.call(survival::coxph, list(
    formula, data,
    weights = fit$weights, ties = fit$method, robust = FALSE, timefix = !isFALSE(fit$timefix)
  ))
  seen <- vapply(strata_columns(fit), function(name) {
    all(frame[[name]] %in% fit$xlevels[[name]])
  }, NA)
  if (!all(seen) || !is_near(again$loglik[1], utils::tail(fit$loglik, 1))) refuse_changed_data()
  strata
}

is_near <- function(x, y) isTRUE(all.equal(as.double(x), as.double(y), tolerance = 1e-7))

# The error of a baseline depends on the covariates of those at risk, and on their clusters.
coxph_error <- function(fit, frame) {
  robust <- !is.null(fit$naive.var)
  clustered <- robust && any(c("cluster", "id") %in% names(fit$call))
  if (clustered || (is.null(fit[["x"]]) && length(fit$coefficients) > 0)) {
    frame <- frame %or% training_frame(fit, "model = TRUE")
  }
  design <- fit[["x"]] %or% if (!is.null(frame)) design_of(fit, frame)
  design <- matrix(as.double(design), length(fit$linear.predictors))
  beta <- estimable(fit$coefficients)
  if (ncol(design) != length(beta)) refuse_changed_data()
  log_risk <- design %*% beta - sum(fit$means * beta)
  if (!is_near(1 + log_risk, 1 + fit$linear.predictors)) refuse_changed_data()
  cluster <- if (clustered) frame[["(cluster)"]] %or% frame[["(id)"]] else seq_len(nrow(design))
  list(
    design = design, covariance = matrix(as.double(fit$var), length(beta), length(beta)),
    subject = as.double(match(cluster, unique(cluster))), robust = robust
  )
}

read_crq <- function(fit) {
  # A crq fit keeps neither its factor levels nor its follow-up.
  frame <- training_frame(fit)
  unused <- vapply(frame, function(column) is.factor(column) && !all(table(column) > 0), NA)
  frame[unused] <- lapply(frame[unused], droplevels)
  design <- stats::model.matrix(fit$terms, frame, fit$contrasts)
  process <- crq_process(fit)
  training <- training_outcome(fit, frame)
  check_crq_data(fit, design, frame, process)
  fit$xlevels <- stats::.getXlevels(fit$terms, frame)
  fit$contrasts <- attr(design, "contrasts")
  logged <- response_of(fit$terms)$logged
  list(fit = fit, model = c(process, list(kind = "crq", logged = logged, training = training)))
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

# The rebuilt data must give the mean fitted value that crq recorded. And each solution passes
# exactly through as many rows as it has coefficients, which it no longer does if times changed.
check_crq_data <- function(fit, design, frame, process) {
  if (ncol(design) != nrow(process$coefficients)) refuse_changed_data()
  fitted <- design %*% process$coefficients[, 1]
  recorded <- fit$sol[nrow(fit$sol), 1]
  if (fit$method == "Portnoy") {
    recorded <- mean(fit$fitted.values[, 1])
    fitted <- fitted * stats::model.weights(frame) %or% 1
  }
  response <- frame[[1]][, 1]
  tried <- unique(round(seq(1, length(process$levels), length.out = 9)))
  misses <- abs(response - design %*% process$coefficients[, tried, drop = FALSE])
  exact <- colSums(misses <= 1e-7 * max(abs(response))) >= ncol(design)
  if (!is_near(mean(fitted), recorded) || mean(exact) < 2 / 3) refuse_changed_data()
}

read_survreg <- function(fit) {
  if (!is.character(fit$dist)) {
    refuse("A survreg fit must name one of survreg's own distributions.")
  }
  family <- survival::survreg.distributions[[fit$dist]]
  logs <- sum(!is.null(family$trans), response_of(fit$terms)$logged)
  if (logs > 1) {
    refuse("dist = \"", fit$dist, "\" takes the log of time itself. Remove log() from Surv().")
  }
  training <- training_outcome(fit)
  # A scale that was fixed, as the exponential's is, has no row in the fit's covariance.
  covariance <- diag(0, length(fit$coefficients) + length(fit$scale))
  covariance[seq_len(nrow(fit$var)), seq_len(nrow(fit$var))] <- fit$var
  model <- list(
    kind = "survreg", family = family$dist %or% fit$dist, df = as.double(fit$parms),
    coefficients = estimable(fit$coefficients), scales = as.double(fit$scale),
    covariance = covariance, logged = logs == 1, training = training
  )
  list(fit = fit, model = model, strata = if (length(fit$scale) > 1) names(fit$scale))
}

# An aliased coefficient is NA, and contributes nothing.
estimable <- function(coefficients) as.double(replace(coefficients, is.na(coefficients), 0))

# The scale of time --------------------------------------------------------------------------

# The fit's left side with time in its own units, and whether the fit took the log of that time.
response_of <- function(terms) {
  response <- terms[[2]]
  if (called_name(response) != "Surv") {
    return(list(call = response, logged = FALSE))
  }
  matched <- match.call(survival::Surv, response)
  time <- unwrapped(matched$time)
  has_entry <- !is.null(matched$time2) && !is.null(matched$event)
  logged <- !has_entry && called_name(time) == "log" && length(time) == 2 && !is_shifted(time[[2]])
  if (logged) matched$time <- time[[2]]
  for (part in c(matched$time, if (has_entry) matched$time2)) {
    if (is_transformed(part)) refuse_time_scale(quoted(deparse1(part)))
  }
  list(call = if (logged) matched else response, logged = logged)
}

unwrapped <- function(expr) if (called_name(expr) %in% c("(", "I")) unwrapped(expr[[2]]) else expr

is_shifted <- function(expr) {
  expr <- unwrapped(expr)
  called_name(expr) %in% c("+", "-") && any(lengths(lapply(as.list(expr)[-1], all.vars)) == 0)
}

is_transformed <- function(expr) {
  curved <- c("log", "log1p", "log2", "log10", "logb", "sqrt", "exp", "asinh", "^", "rank", "scale")
  is.call(expr) && length(all.vars(expr)) > 0 &&
    (called_name(expr) %in% curved || any(vapply(as.list(expr)[-1], is_transformed, NA)))
}

refuse_time_scale <- function(what) {
  refuse(
    "This model was fitted to ", what, ", which is not a time. Refit it to Surv(time, status) or, ",
    "for crq and survreg, to Surv(log(time), status)."
  )
}

# A column of logs shows by its sign, by its name, or by the column that it was made from.
refuse_logged_column <- function(fit, time) {
  response <- response_of(fit$terms)$call
  if (called_name(response) == "Surv") response <- match.call(survival::Surv, response)$time
  label <- deparse1(response)
  data <- training_data(fit, environment(fit$terms))
  values <- tryCatch(eval(response, data, environment(fit$terms)), error = function(e) NULL)
  values <- if (is.numeric(values)) as.double(unclass(values))[seq_len(NROW(values))]
  is_source <- function(column) {
    if (!is.numeric(column) || length(column) != length(values) || any(column < 0, na.rm = TRUE)) {
      return(FALSE)
    }
    scales <- list(log, log1p, log10, log2)
    any(vapply(scales, function(scale) is_near(scale(column), values), NA))
  }
  named <- grepl("^(log|ln)([._]|t$|time|days|y$)|[._](log|ln)$", label, ignore.case = TRUE)
  if (any(time < 0) || named || any(vapply(data, is_source, NA))) {
    refuse_time_scale(paste(quoted(label), "on the log scale"))
  }
}

# Training data and new data -----------------------------------------------------------------

# The data frame that a fit's call names, or NULL if it is gone.
training_data <- function(fit, env) {
  data <- tryCatch(eval(fit$call[["data"]], env), error = function(condition) NULL)
  if (is.data.frame(data)) data
}

training_frame <- function(fit, setting = NULL) {
  fit$call$formula <- fit$terms
  # model.frame() warns that it drops the contrasts of C(), which design_of() restores.
  frame <- tryCatch(suppressWarnings(stats::model.frame(fit)), error = function(condition) {
    refuse(
      "The data that this model was fitted to is needed, but cannot be found or has changed (",
      conditionMessage(condition), "). Keep it under the name that the fit's call uses",
      if (!is.null(setting)) paste(", or refit with", setting), "."
    )
  })
  recorded <- fit[["y"]]
  if (!is.null(recorded) && !is_near(unclass(recorded), unclass(frame[[1]]))) refuse_changed_data()
  frame
}

refuse_changed_data <- function() {
  refuse("The data that this model was fitted to has changed since. Restore it, or refit.")
}

# `frame` is needed, and so rebuilt, only if the fit did not keep its outcome.
training_outcome <- function(fit, frame = training_frame(fit)) {
  y <- fit[["y"]] %or% frame[[1]]
  if (!attr(y, "type") %in% c("right", "counting")) {
    refuse(
      "Only the outcomes Surv(time, event) and Surv(start, stop, event) are supported; this ",
      "model's is of type ", quoted(attr(y, "type")), "."
    )
  }
  time <- as.double(y[, ncol(y) - 1])
  # Rounding undoes the error of exp(log(time)), which could end follow-up just before its last day.
  if (response_of(fit$terms)$logged) time <- signif(exp(time), 13)
  outcome <- list(time = time, event = as.double(y[, ncol(y)]))
  if (ncol(y) == 3) outcome$entry <- as.double(y[, 1])
  weights <- if (inherits(fit, "crq")) stats::model.weights(frame) else fit[["weights"]]
  if (!is.null(weights)) outcome$weights <- as.double(weights)
  outcome
}

# The right side of a formula, to evaluate in new rows. C(f, contrast) becomes f, since it cannot
# code rows that lack some of the levels, and the fit has kept its contrasts.
covariate_terms <- function(formula) {
  terms <- stats::delete.response(stats::terms(formula))
  plain <- function(expr) if (called_name(expr) == "C") match.call(stats::C, expr)$object else expr
  variables <- attr(terms, "predvars") %or% attr(terms, "variables")
  attr(terms, "predvars") <- as.call(lapply(variables, plain))
  terms
}

# The values of covariate_terms() in `newdata`, with missing ones left in.
covariate_frame <- function(terms, newdata, n_training) {
  needed <- all.vars(attr(terms, "predvars"))
  # A function may be an argument, as in sapply(x, f), or may share its name with an absent column.
  is_function <- vapply(needed, function(name) is.function(get0(name, environment(terms))), NA)
  refuse_absent(needed[!is_function], environment(terms), newdata, n_training)
  tryCatch(stats::model.frame(terms, newdata, na.action = stats::na.pass), error = function(error) {
    refuse_absent(needed, environment(terms), newdata, n_training)
    stop(error)
  })
}

# The model frame of `newdata`, with the knots, factor levels and contrasts of training.
new_frame <- function(fit, newdata, n_training) {
  frame <- covariate_frame(covariate_terms(fit$terms), newdata, n_training)
  unusable <- vapply(frame, function(column) anyNA(column) || any(is.infinite(column)), TRUE)
  if (any(unusable)) {
    refuse(
      "The new data has missing or infinite values in ", quoted(names(frame)[unusable]),
      ". Impute them or drop those rows."
    )
  }
  for (name in intersect(names(fit$xlevels), names(frame))) {
    frame[[name]] <- with_levels(frame[[name]], fit$xlevels[[name]], name)
  }
  stats::.checkMFClasses(attr(fit$terms, "dataClasses"), frame)
  frame
}

# survival's model.matrix() forgets the fit's contrasts when there are strata.
with_contrasts <- function(frame, fit) {
  for (name in intersect(names(fit$contrasts), names(frame))) {
    if (is.logical(frame[[name]])) frame[[name]] <- factor(frame[[name]], c(FALSE, TRUE))
    if (is.character(frame[[name]])) frame[[name]] <- factor(frame[[name]], fit$xlevels[[name]])
    attr(frame[[name]], "contrasts") <- fit$contrasts[[name]]
  }
  frame
}

# A name outside the data may be a constant, such as knots, but never a column of training.
refuse_absent <- function(needed, env, newdata, n_training) {
  is_absent <- function(name) {
    value <- get0(name, env)
    is.null(value) || is.function(value) || NROW(value) >= n_training
  }
  absent <- Filter(is_absent, setdiff(needed, names(newdata)))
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

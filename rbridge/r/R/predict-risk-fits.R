# Any fit that riskRegression::predictRisk() takes, read through that one call on a grid of times.

# More steps follow a curve more closely, and each takes 8 bytes for every row.
risk_grid <- list(cells = 2e7, fewest = 250, between = 500)

has_predict_risk <- function(fit) {
  has_method <- function(kind) {
    !is.null(utils::getS3method("predictRisk", kind, TRUE, asNamespace("riskRegression")))
  }
  is.object(fit) && is.list(fit) && !is.data.frame(fit) &&
    requireNamespace("riskRegression", quietly = TRUE) && any(vapply(class(fit), has_method, NA))
}

# The fit as a peer: see peer_of().
predict_risk_peer <- function(fit) {
  fit <- with_named_call(fit)
  origin <- origin_of(fit)
  formula <- origin$formula
  env <- origin$env
  training <- origin$training
  steps <- origin$steps
  if (length(steps) == 0) refuse_risk_fit(fit, "keeps no follow-up times")
  response <- if (!is.null(formula)) surv_response(formula)
  # A forest's covariates are columns, never constants that its formula finds elsewhere.
  columns <- fit[["xvar.names"]] %||% if (inherits(fit, "ranger")) {
    fit$forest$independent.variable.names
  }
  variables <- columns %||% formula_variables(fit, formula)
  causes <- if (length(training$causes) > 1) training$causes
  if (is.null(causes) && !is.null(response$censored)) {
    # Hist() takes FALSE for the code 0.
    codes <- c(response$censored, if (response$censored == "0") "FALSE")
    tests <- lapply(codes, function(code) call("!=", response$status, code))
    response$call[[length(response$call)]] <- join_with("&", tests)
  }
  ask <- risk_asker(fit, variables, causes, env)
  list(
    causes = if (inherits(fit, "FGR")) as.character(fit$cause) else causes,
    variables = variables, response = response$call, env = env, training = training,
    coding = if (!is.null(causes)) list(censored = response$censored %||% "0", causes = causes),
    complete = function(newdata) {
      n_training <- max(2, min(nrow(newdata), length(training$time)))
      outside <- if (is.null(columns)) env else emptyenv()
      baselines()$refuse_absent(variables, outside, newdata, n_training)
      complete_rows(newdata[intersect(variables, names(newdata))], nrow(newdata))
    },
    predict = function(newdata, times) {
      data <- as.data.frame(newdata)[intersect(variables, names(newdata))]
      grid <- grid_of(steps, max(steps, training$time), nrow(data), times)
      # A forest predicts all of its own steps, however few are asked for.
      chunk <- ceiling(seq_len(nrow(data)) * length(unique(steps)) / risk_grid$cells)
      parts <- lapply(unname(split(data, chunk)), risks_of_rows, ask, grid, fit)
      read_risks(do.call(Map, c(rbind, parts)), grid, fit)
    }
  )
}

refuse_risk_fit <- function(fit, problem) {
  refuse("This ", class(fit)[1], " fit ", problem, ". Give its risks to predicted_risks().")
}

# The steps of a step curve, and times between them for a smooth one.
grid_of <- function(steps, end, n_rows, asked) {
  steps <- sort(unique(steps))
  most <- max(risk_grid$fewest, risk_grid$cells %/% n_rows)
  steps <- steps[unique(round(seq(1, length(steps), length.out = min(length(steps), most))))]
  n_between <- min(risk_grid$between, most - length(steps))
  between <- stats::quantile(c(0, steps, end), seq_len(n_between) / n_between, names = FALSE)
  sort(unique(c(steps, end, between[between > 0], asked[asked > 0 & asked < end])))
}

risks_of_rows <- function(data, ask, grid, fit) {
  # Some methods drop a dimension for a single row.
  rows <- if (nrow(data) == 1) c(1, 1) else seq_len(nrow(data))
  lapply(ask(take_rows(data, rows), grid), function(risks) {
    if (!identical(dim(risks), c(length(rows), length(grid)))) {
      refuse_risk_fit(fit, "does not predict a risk for each row and time")
    }
    take_rows(risks, seq_len(nrow(data)))
  })
}

read_risks <- function(risks, grid, fit) {
  # Risks are missing past the follow-up of a row's stratum.
  known <- cumsum(Reduce(`+`, lapply(risks, function(each) colSums(is.na(each))))) == 0
  if (!any(known)) refuse_risk_fit(fit, "predicts missing risks for some rows")
  tables <- lapply(unname(risks), function(each) each[, known, drop = FALSE])
  causes <- as.list(names(risks))
  python_object("rbridge.readings.read_risks", tables, py_vector(grid[known]), causes)
}

# A function of data and times that gives a list of risks, named by cause if there are several.
risk_asker <- function(fit, variables, causes, env) {
  prepare <- identity
  if (inherits(fit, "FGR")) {
    prepare <- fgr_coder(fit, env)
    causes <- as.character(fit$cause)
  } else if (inherits(fit, "flexsurvreg")) {
    # Its method picks the columns of new data by the labels of this formula.
    fit$call$formula <- call("~", join_with("+", c(1, lapply(variables, as.name))))
  }
  asked <- if (inherits(fit, "rfsrc")) seq_along(causes) else causes
  function(data, times) {
    predict <- function(...) riskRegression::predictRisk(fit, prepare(data), times = times, ...)
    if (is.null(causes)) {
      return(list(predict()))
    }
    stats::setNames(lapply(asked, function(cause) predict(cause = cause)), causes)
  }
}

# FGR codes new rows as if they were its training data: by their own levels, knots and centres.
fgr_coder <- function(fit, env) {
  training <- baselines()$training_data(fit, env)
  terms <- stats::delete.response(fit$terms)
  function(data) {
    frame <- stats::model.frame(terms, data)
    recorded <- attr(attr(frame, "terms"), "predvars")
    is_computed <- vapply(frame, is_category, NA) & !names(frame) %in% names(data)
    if (!identical(recorded, attr(terms, "variables")) || any(is_computed)) {
      refuse(
        "FGR() computes factor(), ns(), poly() and scale() anew from the rows that it predicts. ",
        "Make such terms columns of the data, and refit."
      )
    }
    for (name in names(data)[vapply(data, is_category, NA) & !vapply(data, is.logical, NA)]) {
      if (is.null(training[[name]])) {
        refuse("FGR() does not keep the levels of ", quoted(name), ", and its data are gone.")
      }
      seen <- as.factor(training[[name]])
      labels <- known_values(as.character(data[[name]]), levels(seen), name)
      data[[name]] <- factor(labels, levels(seen), ordered = is.ordered(seen))
    }
    data
  }
}

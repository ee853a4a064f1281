# The fitted object. It holds the model as bytes, so saveRDS() needs no help.

data_arguments <- c("data", "weights", "subset", "cluster", "na.action")

# `keep` says which of `x`, `y` and `model` the fit is to hold, as in coxph().
fit_call <- function(kind, call, env, settings, keep) {
  if ("id" %in% names(call)) refuse("Give `id` as `cluster`, to keep a subject's rows together.")
  for (name in names(Filter(Negate(rlang::is_bool), keep))) {
    refuse("`", name, "` must be TRUE or FALSE. The data go in `formula` and `data`.")
  }
  design <- design_from_call(call, env, impute = imputes(settings))
  call[-1] <- lapply(as.list(call)[-1], function(expr) as_written(expr, env)$expr)
  model <- new_estimator(kind, settings, design)
  outcome <- py_y(design)
  # R does not see the memory that Python is about to need, so it would keep its own garbage.
  if (length(design$x) > 5e6) gc()
  call_method(
    model, "fit", py_x(design), outcome,
    sample_weight = design$weights, groups = design$cluster
  )
  fit <- finish_fit(model, design, settings, call)
  if (keep$x) fit$x <- design$x
  if (keep$y) fit$y <- as_surv(design)
  if (keep$model) fit$model <- structure(stats::model.frame(fit), terms = NULL)
  fit
}

finish_fit <- function(model, design, settings, call) {
  fit <- new_fit(model, design$blueprint)
  call[["formula"]] <- design$formula
  call[names(settings)] <- settings
  if (!is.name(call[[1]]) && !is.call(call[[1]]) || function_name(call) == "FUN") {
    call[[1]] <- call("::", quote(pysurvq), as.name(class(fit)[1]))
  }
  fit$call <- without_data(call)
  # Whoever refits from the call, as riskRegression does, then finds the formula's own functions.
  fit$call$formula <- stats::as.formula(fit$call$formula, design$blueprint$inputs$env)
  fit$na.action <- design$na.action
  with_training(fit, with_outside_variables(design), call)
}

with_training <- function(fit, design, call) {
  fit$at_risk <- count_at_risk(fit, design)
  # R saves a weak reference as empty, so the rows last as long as the fit, in this session only.
  fit$live$training <- rlang::new_weakref(fit$live, list(design = design, call = call))
  fit
}

# A formula may find variables outside `data`, where they could change before they are next needed.
with_outside_variables <- function(design) {
  used <- c(names(design$blueprint$inputs$prototypes), design$blueprint$outcome$variables)
  outside <- setdiff(used, names(design$data))
  design$outside <- mget(outside, environment(design$formula), inherits = TRUE)
  design
}

# Some of the rows that a fit used, with every variable of its formula.
training_rows <- function(design, rows = seq_along(design$rows)) {
  data <- design$data
  for (name in names(design$outside)) data[[name]] <- design$outside[[name]]
  take_rows(data, design$rows[rows])
}

new_fit <- function(model, blueprint) {
  fit <- with_causes(call_python("rbridge.fits.describe", model), blueprint$outcome$coding$causes)
  fit$settings <- lapply(fit$settings, function(value) if (is.list(value)) unlist(value) else value)
  fit$blueprint <- blueprint
  # With the namespace as its parent, reading a saved fit loads this package and its methods.
  fit$live <- list2env(list(model = model), parent = topenv())
  structure(fit, class = c(tolower(fit$kind), "pysurvq_fit"))
}

# Python sorts the causes, and R keeps them in the order of the factor's `levels`.
with_causes <- function(fit, levels) {
  labels <- as.character(unlist(fit$causes))
  shown <- order(match(labels, levels))
  fit$cause_events <- stats::setNames(as.integer(unlist(fit$cause_events)), labels)[shown]
  fit$cause_taus <- stats::setNames(fit$cause_taus, labels)[shown]
  fit$description <- unlist(fit$description)[if (length(shown)) shown else 1]
  fit$causes <- unlist(fit$causes)[shown]
  fit
}

# Python's label for a `cause` that the user gives, or NULL.
fit_cause <- function(fit, cause) {
  known <- if (length(fit[["causes"]])) as.character(fit[["causes"]])
  label <- cause_label(cause, if (length(known)) fit$blueprint$outcome$coding$causes %||% known)
  if (isTRUE(label %in% known)) fit$causes[[match(label, known)]] else label
}

# The time from which a fit predicts, which is 0 unless subjects entered late.
start_of <- function(fit) {
  fit[["start_time"]] %||% 0
}

new_estimator <- function(kind, settings = list(), design = NULL) {
  if (length(settings) && !rlang::is_named(settings)) {
    refuse("Settings must be named, as in ", tolower(kind), "(formula, data, random_state = 1).")
  }
  if ("strata" %in% names(settings)) refuse("Give strata as a strata() term in the formula.")
  for (name in names(settings)) {
    value <- settings[[name]]
    if (!is.null(value) && (!is.atomic(value) || anyNA(value))) {
      refuse("The setting `", name, "` must be numbers, text or TRUE/FALSE, with none missing.")
    }
    if (length(value) > 1) settings[[name]] <- as.list(unname(value))
  }
  settings$random_state <- settings[["random_state"]] %||% draw_seed()
  if (!is.null(design$strata)) {
    if (kind == "CNQ") {
      refuse(
        "cnq() does not take strata() terms. Enter the variable as an ordinary covariate: ",
        "its effect is not assumed to be proportional."
      )
    }
    settings$strata <- strata_column(design$blueprint)
  }
  python_object("rbridge.fits.new_estimator", kind, settings)
}

python_model <- function(fit) {
  live <- fit$live
  if (reticulate::py_is_null_xptr(live$model)) {
    live$model <- python_object("pysurvq.estimator.saving.from_bytes", fit$bytes)
  }
  live$model
}

training_of <- function(fit) {
  if (!is.null(fit$live$training)) rlang::wref_value(fit$live$training)
}

has_data <- function(fit, newdata) {
  !is.null(newdata) || !is.null(training_of(fit))
}

training_design <- function(object) {
  design <- if (inherits(object, "pysurvq_design")) object else training_of(object)$design
  design %||% refuse(
    "Give `newdata`. A fit that was saved, or sent between processes, holds no training rows."
  )
}

# do.call() puts whole data frames in a call, dput() writes them out, and a formula carries the
# environment that it was written in.
without_data <- function(call) {
  holds_data <- function(part) {
    !is.null(attributes(part)) || !is.language(part) && (length(part) > 1 || is.recursive(part))
  }
  for (name in intersect(data_arguments, names(call))) {
    parts <- parts_of(call[[name]])
    if (length(parts) > 50 || any(vapply(parts, holds_data, NA))) {
      call[[name]] <- as.name(sprintf("<%s>", name))
    }
  }
  call[["formula"]] <- call("~", call[["formula"]][[2]], call[["formula"]][[3]])
  as.call(as.list(call))
}

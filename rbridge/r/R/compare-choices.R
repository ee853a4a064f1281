# Reading the `models` of compare_models().

own_models <- c(cnq = "CNQ", nsotree = "NSOTree")
baseline_settings <- list(
  coxph = "ties", survreg = "dist", crq = c("method", "scale", "timeout"), finegray = character()
)
# crq is not among these: Python starts the process that it runs in.
fitted_in_r <- c("coxph", "survreg")
# crq's time grows with the square of the rows, times the columns. Up to this product a fit takes a
# second or two; a higher limit would keep crq in larger comparisons, and make users wait for it.
quick_crq <- 5e8

# For each model: its `kind`, `settings` and one-sided `formula`, the `data` that the formula
# reads in the rows of `design`, and which of those rows are `complete`.
read_models <- function(models, design) {
  models <- name_models(models %||% default_models(design))
  if (any(vapply(models, `[[`, "", "kind") == "crq") && crq_is_slow(design)) {
    message("crq is slow on this much data: each of its fits may take from seconds to minutes.")
  }
  design$blueprint$cluster_in_formula <- FALSE
  shared <- write_formula(design$blueprint, environment(design$formula))
  lapply(share_imputation(models), function(model) {
    tryCatch(
      with_variables(check_settings(model), shared, design),
      error = function(error) refuse("Model ", quoted(model$name), ": ", conditionMessage(error))
    )
  })
}

# Our two models, coxph, and the other usual peer for this kind of outcome.
default_models <- function(design) {
  has_causes <- !is.null(design$cause)
  other <- if (any(design$entry > 0) || !is.null(design$strata)) {
    NULL
  } else if (has_causes) {
    "finegray"
  } else if (crq_is_slow(design)) {
    message("crq is left out, since it is slow on this much data. Name it in `models` to fit it.")
  } else {
    "crq"
  }
  c("cnq", "nsotree", "coxph", other)
}

crq_is_slow <- function(design) {
  nrow(design$x)^2 * (ncol(design$x) + 1) > quick_crq
}

name_models <- function(models) {
  if (!is.vector(models) || length(models) == 0) {
    refuse(
      "`models` must be names such as c(\"cnq\", \"coxph\"), or a list of them. ",
      "To score models that are already fitted, use validate_models()."
    )
  }
  models <- Map(read_model, as.list(models), rlang::names2(models))
  names(models) <- vapply(models, `[[`, "", "name")
  refuse_repeated_models(names(models))
  models
}

# Whether any of the `models`, as the user gave them, has missing = "impute".
models_impute <- function(models) {
  !is.null(models) && any(vapply(name_models(models), function(each) imputes(each$settings), NA))
}

# If one model imputes, so do all that have no setting, or rows would be dropped for its rivals.
share_imputation <- function(models) {
  unset <- vapply(models, function(model) is.null(model$settings[["missing"]]), NA)
  if (any(unset) && any(vapply(models, function(model) imputes(model$settings), NA))) {
    for (name in names(models)[unset]) models[[name]]$settings$missing <- "impute"
    message(quoted(names(models)[unset]), " will impute missing covariates in the same way.")
  }
  models
}

refuse_repeated_models <- function(names) {
  if (anyDuplicated(names)) {
    refuse("`models` has ", quoted(names[duplicated(names)][1]), " twice. Give each its own name.")
  }
}

read_model <- function(entry, name) {
  if (is.object(entry) && !rlang::is_formula(entry)) {
    refuse("`models` holds a ", class(entry)[1], ". To score fitted models, use validate_models().")
  }
  parts <- if (is.list(entry)) entry else list(entry)
  unnamed <- !nzchar(rlang::names2(parts))
  names(parts)[unnamed] <- ifelse(vapply(parts[unnamed], rlang::is_formula, NA), "formula", "model")
  kind <- parts[["model"]] %||% name
  kinds <- c(names(own_models), names(baseline_settings))
  if (!rlang::is_string(kind, kinds) || anyDuplicated(names(parts))) {
    typed <- toString(label_of(entry), width = 60)
    refuse(
      "Each of `models` must be one of ", quoted(kinds), ", or a list such as ",
      "list(\"cnq\", backbone = \"kan\"), but one is ", quoted(typed), "."
    )
  }
  list(
    name = if (nzchar(name)) name else kind, kind = kind, formula = parts[["formula"]],
    settings = parts[!names(parts) %in% c("model", "formula")]
  )
}

check_settings <- function(model) {
  known <- c(baseline_settings[[model$kind]], "missing")
  if (model$kind %in% names(own_models)) {
    python_estimator(model)
  } else if (length(unknown <- setdiff(names(model$settings), known))) {
    refuse("there is no setting `", unknown[1], "`. It takes ", quoted(known), ".")
  } else if (!rlang::is_string(model$settings[["missing"]] %||% "error", c("error", "impute"))) {
    refuse("`missing` must be 'error' or 'impute'.")
  }
  model
}

with_variables <- function(model, shared, design) {
  formula <- own_formula(model$formula, shared, design$data)
  leaked <- intersect(symbols_in(formula[[2]]), design$blueprint$outcome$variables)
  leaked <- setdiff(leaked, symbols_in(shared[[3]]))
  if (length(leaked)) refuse(quoted(leaked), " is part of the outcome. Remove it from the formula.")
  n_rows <- nrow(design$data)
  variables <- find_variables(list(formula[[2]]), design$data, environment(formula), n_rows)
  variables <- lapply(variables, take_rows, design$rows)
  data <- structure(variables, class = "data.frame", row.names = seq_along(design$rows))
  is_shared <- is.null(model$formula) && imputes(model$settings) == isTRUE(design$blueprint$impute)
  model[c("formula", "data")] <- list(formula, data)
  model$complete <- if (is_shared) {
    rep(TRUE, nrow(data))
  } else if (model$kind %in% fitted_in_r && !imputes(model$settings)) {
    baselines()$check_terms(stats::terms(formula))
    complete_for(formula, data)
  } else {
    model_design(model)$complete
  }
  model
}

own_formula <- function(own, shared, data) {
  env <- environment(own) %||% environment(shared)
  if (!is.null(own)) {
    if (!rlang::is_formula(own)) refuse("`formula` must be a formula such as ~ age + sex.")
    own <- spell_out_formula(own, data)
    outcome <- rlang::f_lhs(own) %||% quote(.)
    if (!identical(outcome, quote(.)) && !identical(outcome, shared[[2]])) {
      refuse(
        "every model shares the outcome ", label_of(shared[[2]]), ". Leave the left side of its ",
        "formula empty; the time scale of crq is its setting `scale`."
      )
    }
    if ("cluster" %in% functions_in(own)) refuse("put cluster() in the shared `formula`.")
    shared <- stats::update.formula(shared, own)
  }
  stats::as.formula(call("~", shared[[3]]), list2env(list(strata = survival::strata), parent = env))
}

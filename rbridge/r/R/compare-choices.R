# Reading the `models` of compare_models().

own_models <- c(cnq = "CNQ", nsotree = "NSOTree")
baseline_settings <- list(coxph = "ties", survreg = "dist", crq = c("method", "scale", "timeout"))
# crq is not among these: Python starts the process that it runs in.
fitted_in_r <- c("coxph", "survreg")

# For each model: its `kind`, `settings` and one-sided `formula`, the `data` that the formula
# reads in the rows of `design`, and which of those rows are `complete`.
read_models <- function(models, design) {
  if (!is.vector(models) || length(models) == 0) {
    refuse(
      "`models` must be names such as c(\"cnq\", \"coxph\"), or a list of them. ",
      "To score models that are already fitted, use validate_models()."
    )
  }
  models <- Map(read_model, as.list(models), rlang::names2(models))
  names(models) <- vapply(models, `[[`, "", "name")
  refuse_repeated_models(names(models))
  design$blueprint$cluster_in_formula <- FALSE
  shared <- write_formula(design$blueprint, environment(design$formula))
  lapply(models, function(model) {
    tryCatch(
      with_variables(check_settings(model), shared, design),
      error = function(error) refuse("Model ", quoted(model$name), ": ", conditionMessage(error))
    )
  })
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
  known <- baseline_settings[[model$kind]]
  if (is.null(known)) {
    python_estimator(model)
  } else if (length(unknown <- setdiff(names(model$settings), known))) {
    refuse("there is no setting `", unknown[1], "`. It takes ", quoted(known), ".")
  }
  model
}

with_variables <- function(model, shared, design) {
  formula <- own_formula(model$formula, shared)
  leaked <- intersect(symbols_in(formula[[2]]), design$blueprint$outcome$variables)
  leaked <- setdiff(leaked, symbols_in(shared[[3]]))
  if (length(leaked)) refuse(quoted(leaked), " is part of the outcome. Remove it from the formula.")
  n_rows <- nrow(design$data)
  variables <- find_variables(list(formula[[2]]), design$data, environment(formula), n_rows)
  variables <- lapply(variables, take_rows, design$rows)
  data <- structure(variables, class = "data.frame", row.names = seq_along(design$rows))
  complete <- if (is.null(model$formula)) {
    rep(TRUE, nrow(data))
  } else if (model$kind %in% fitted_in_r) {
    baselines()$check_terms(stats::terms(formula))
    complete_for(formula, data)
  } else {
    model_design(formula, data)$complete
  }
  model[c("formula", "data", "complete")] <- list(formula, data, complete)
  model
}

own_formula <- function(own, shared) {
  env <- environment(own) %||% environment(shared)
  if (!is.null(own)) {
    if (!rlang::is_formula(own)) refuse("`formula` must be a formula such as ~ age + sex.")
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

# Training's coding on new rows.

new_design <- function(object, newdata, outcome = FALSE, weights = NULL) {
  if (is.null(newdata)) {
    return(training_design(object))
  }
  data <- as_table(newdata, "newdata")
  blueprint <- blueprint_for(object$blueprint, data)
  inputs <- blueprint$inputs
  if (length(inputs$unrepeatable)) {
    refuse(
      quoted(inputs$unrepeatable), " depends on other rows or on the training data, so it cannot ",
      "be computed for new rows. Make it a column of `data`, and fit with that column's name."
    )
  }
  variables <- pick_columns(data, as.character(names(inputs$prototypes)), "newdata")
  variables <- Map(conform, variables, inputs$prototypes, names(variables))
  values <- evaluate_inputs(inputs$expressions, variables, inputs$env, nrow(data))
  weights <- check_weights(weights, nrow(data))
  needed <- if (isTRUE(blueprint$impute)) strata_values(blueprint$typed, values) else values
  complete <- complete_rows(needed, nrow(data)) & counted_rows(weights, seq_len(nrow(data)))
  design <- assemble(blueprint, values, which(complete), data, which(complete))
  warn_far_values(variables, blueprint$ranges, design$rows)
  design$complete <- complete
  design$offered <- seq_len(nrow(data))
  design$pad <- TRUE
  design$weights <- weights[design$rows]
  if (outcome) with_new_outcome(design, weights) else design
}

with_new_outcome <- function(design, weights) {
  data <- design$data
  spec <- design$blueprint$outcome
  if (is.null(spec)) {
    refuse("A model read by load_model() has no formula, so it cannot find the outcome in data.")
  }
  variables <- pick_columns(data, spec$variables, "newdata")
  outcome <- evaluate_outcome(spec$expressions, variables, spec$env, nrow(data), spec$coding)
  cluster <- design$blueprint$cluster
  has_cluster <- !is.null(cluster) && all(symbols_in(cluster) %in% names(data))
  cluster <- if (has_cluster) check_cluster(eval(cluster, data, spec$env), nrow(data))
  with_outcome(design, outcome, weights, cluster)
}

#' Engines for parsnip
#'
#' With pysurvq loaded, `parsnip::mlp()` fits [cnq()] and `parsnip::decision_tree()` fits
#' [nsotree()], both with the engine `"pysurvq"` and the mode `"censored regression"`.
#'
#' | Model | Argument | Setting |
#' |---|---|---|
#' | `mlp()` | `hidden_units` | `width` |
#' | | `penalty` | `weight_decay` |
#' | | `dropout` | `dropout` |
#' | | `learn_rate` | `learning_rate` |
#' | `decision_tree()` | `tree_depth` | `depth` |
#' | | `min_n` | `min_leaf` |
#'
#' Give other settings to `set_engine()`. Case weights are supported. The types of prediction are
#' `"time"` (the restricted mean over all of follow-up, which is always finite), `"survival"`,
#' `"quantile"` and, for the tree, `"linear_pred"`, which rises with survival time unless
#' `increasing = FALSE`.
#'
#' @examplesIf pysurvq_available() && requireNamespace("parsnip", quietly = TRUE)
#' library(survival)
#' spec <- parsnip::mlp(mode = "censored regression", engine = "pysurvq")
#' fit <- parsnip::fit(spec, Surv(time, status) ~ age + sex, data = lung)
#' predict(fit, lung[1:3, ], type = "time")
#' @name parsnip-engines
NULL

register_engines <- function() {
  # An argument with no counterpart keeps its name, so that it is refused and not ignored.
  register_engine("mlp", "cnq", c("time", "survival", "quantile"), c(
    hidden_units = "width", penalty = "weight_decay", dropout = "dropout",
    learn_rate = "learning_rate", epochs = "epochs", activation = "activation"
  ))
  register_engine("decision_tree", "nsotree", c("time", "survival", "quantile", "linear_pred"), c(
    tree_depth = "depth", min_n = "min_leaf", cost_complexity = "cost_complexity"
  ))
}

register_engine <- function(model, fitter, types, arguments) {
  mode <- "censored regression"
  engine <- "pysurvq"
  if (engine %in% parsnip::get_from_env(model)$engine) {
    return(invisible())
  }
  parsnip::set_model_mode(model, mode)
  parsnip::set_model_engine(model, mode, engine)
  parsnip::set_dependency(model, engine, "pysurvq", mode)
  for (name in names(arguments)) {
    range <- list(pkg = "dials", fun = name)
    parsnip::set_model_arg(model, engine, name, arguments[[name]], range, has_submodel = FALSE)
  }
  parsnip::set_fit(model, mode, engine, list(
    interface = "formula", protect = c("formula", "data", "weights"),
    func = c(pkg = "pysurvq", fun = fitter), defaults = list()
  ))
  parsnip::set_encoding(model, mode, engine, list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
    allow_sparse_x = FALSE
  ))
  for (type in types) {
    # parsnip evaluates these arguments inside its own predict function for each type.
    asked <- switch(type,
      survival = list(times = as.name("eval_time")),
      quantile = list(taus = as.name("quantile_levels")),
      linear_pred = list(options = quote(list(...)))
    )
    parsnip::set_pred(model, mode, engine, type, list(
      pre = NULL, post = NULL, func = c(pkg = "pysurvq", fun = "predict_for_parsnip"),
      args = c(fit = str2lang("object$fit"), newdata = as.name("new_data"), type = type, asked)
    ))
  }
}

#' @rdname parsnip-engines
#' @param fit,newdata,type,times,taus,options What parsnip passes to `predict_for_parsnip()`, which
#'   gives predictions in its format. There is no need to call it yourself.
#' @examplesIf pysurvq_available() && requireNamespace("parsnip", quietly = TRUE)
#' predict_for_parsnip(fit$fit, lung[1:3, ], "time")
#' @export
predict_for_parsnip <- function(fit, newdata, type, times = NULL, taus = NULL, options = NULL) {
  switch(type,
    time = stats::predict(fit, newdata, horizon = shared_follow_up(fit)),
    linear_pred = {
      sign <- if (isFALSE(options$increasing)) 1 else -1
      sign * stats::predict(fit, newdata, type = "lp")
    },
    quantile = {
      quantiles <- unname(stats::predict(fit, newdata, taus = taus))
      tibble::tibble(.pred_quantile = hardhat::quantile_pred(quantiles, taus))
    },
    survival = {
      survival <- unname(stats::predict(fit, newdata, times = times))
      lapply(seq_len(nrow(survival)), function(row) {
        tibble::new_tibble(list(.eval_time = times, .pred_survival = survival[row, ]))
      })
    }
  )
}

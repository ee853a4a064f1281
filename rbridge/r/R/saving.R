#' Share a model between R and Python
#'
#' `save_model()` writes the one file that Python's `pysurvq.load()` reads, and `load_model()` reads
#' one written in either language. The file holds no training row, and loading runs no code from it.
#'
#' For that reason it holds no formula either. A loaded model takes the columns that the Python
#' model was fitted to: for a model from R, those of [model.matrix()][fit-methods], where a factor
#' may stand in for its indicators; for a Python array, `x0`, `x1` and so on. To keep a fit with its
#' formula for a later R session, use [saveRDS()].
#'
#' @param fit A fit from [cnq()] or [nsotree()].
#' @param file A path. A file already there is replaced whole or not at all.
#' @return `save_model()` returns `file`, invisibly. `load_model()` returns a fit.
#' @examplesIf pysurvq_available()
#' library(survival)
#' fit <- nsotree(Surv(time, status) ~ age + factor(sex), data = lung)
#' file <- save_model(fit, tempfile(fileext = ".pysurvq"))
#' predict(load_model(file), model.matrix(fit, lung[1:3, ]))
#' @export
save_model <- function(fit, file) {
  if (!inherits(fit, "pysurvq_fit")) refuse("`fit` must come from cnq() or nsotree().")
  call_method(fit, "save", check_path(file))
  invisible(file)
}

#' @rdname save_model
#' @export
load_model <- function(file) {
  path <- check_path(file)
  if (!utils::file_test("-f", path)) refuse("There is no file ", quoted(file), ".")
  model <- python_object("pysurvq.load", path)
  variables <- call_python("rbridge.covariates.variables", model)
  blueprint <- plain_blueprint(as.character(variables$names), lapply(variables$levels, unlist))
  blueprint$impute <- variables$impute
  blueprint$model_matrix <- unlist(variables$matrix)
  new_fit(model, blueprint)
}

check_path <- function(file) {
  if (!rlang::is_string(file) || !nzchar(file)) refuse("`file` must be one path.")
  path.expand(file)
}

# A model from R takes its factors as they are, or as the indicators of model.matrix().
blueprint_for <- function(blueprint, data) {
  columns <- blueprint$model_matrix
  if (is.null(columns) || !all(columns %in% names(data))) {
    return(blueprint)
  }
  c(plain_blueprint(columns, list()), blueprint["impute"])
}

# One column per variable. Python codes the categories, so they cross as they are (`coded`).
plain_blueprint <- function(variables, levels) {
  each <- function(make) lapply(stats::setNames(nm = variables), make)
  positions <- stats::setNames(seq_along(variables), variables)
  list(
    plan = lapply(unname(positions), cbind, 1L),
    levels = levels,
    coded = names(levels),
    columns = variables,
    inputs = list(
      expressions = each(as.name), env = baseenv(), uses = each(identity),
      prototypes = each(function(name) if (name %in% names(levels)) character() else double())
    ),
    terms = lapply(positions, function(position) list(inputs = position)),
    typed = each(as.name)
  )
}

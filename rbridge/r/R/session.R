session <- new.env(parent = emptyenv())

#' Is the Python side ready?
#'
#' Starts Python if it is not yet running. `library(pysurvq)` alone does not.
#'
#' @return `TRUE` if R finds a Python with the same version of pysurvq, otherwise `FALSE`.
#' @seealso [install_pysurvq()]
#' @examples
#' pysurvq_available()
#' @export
pysurvq_available <- function() {
  tryCatch(!is.null(python_door()), pysurvq_error = function(error) FALSE)
}

python_door <- function() {
  if (is.null(session$door)) {
    session$door <- start_python()
    session$process <- Sys.getpid()
    reg.finalizer(session, stop_workers, onexit = TRUE)
  }
  if (session$process != Sys.getpid()) {
    # A fork inherits torch's thread pool without its threads, and would wait for them for ever.
    session$process <- Sys.getpid()
    call_python("torch.set_num_threads", 1)
  }
  session$door
}

stop_workers <- function(session) {
  call_python("rbridge.calls.stop_workers")
}

start_python <- function() {
  # Left to itself, reticulate would download an empty Python rather than look on the PATH.
  withr::local_envvar(RETICULATE_USE_MANAGED_VENV = "no")
  # Importing by this name is what makes reticulate look for the environment "r-pysurvq".
  found <- tryCatch(reticulate::import("pysurvq")[["__version__"]], error = identity)
  needed <- getNamespaceVersion("pysurvq")[[1]]
  if (inherits(found, "error")) {
    reason <- strsplit(conditionMessage(found), "\n", fixed = TRUE)[[1]][1]
    refuse_python("cannot load the Python package pysurvq (", reason, ")")
  }
  if (!identical(found, needed)) {
    refuse_python("has pysurvq ", found, ", but the R package needs version ", needed)
  }
  reticulate::import("pysurvq._utils.linking")
  reticulate::py_get_attr(reticulate::import("rbridge.calls", convert = FALSE), "call")
}

refuse_python <- function(...) {
  chosen <- Sys.getenv("RETICULATE_PYTHON")
  python <- if (reticulate::py_available()) reticulate::py_config()$python else chosen
  refuse(
    if (nzchar(python)) paste0("The Python at '", python, "' ") else "R found no Python, so it ",
    ..., ". Run install_pysurvq(source = ) with the project's folder, wheel or git URL",
    if (nzchar(chosen)) " and unset RETICULATE_PYTHON",
    ", or set RETICULATE_PYTHON to a Python that has this version. Then restart R."
  )
}

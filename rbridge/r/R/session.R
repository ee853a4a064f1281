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
  if (!reticulate::py_available()) withr::local_envvar(python_search())
  found <- tryCatch(import_pysurvq(), error = identity)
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

# Returns the version. Collecting garbage among the libraries' new objects would find none, and
# take a sixth of the time.
import_pysurvq <- function() {
  # Asking by this name makes reticulate prefer, of the Pythons on the PATH, one that has it.
  reticulate::import("pysurvq", delay_load = !reticulate::py_available())
  collector <- reticulate::import("gc")
  if (collector$isenabled()) {
    collector$disable()
    withr::defer(collector$enable())
  }
  version <- reticulate::import("pysurvq")[["__version__"]]
  collector$freeze()
  version
}

# The environment variables under which reticulate chooses a Python.
python_search <- function() {
  # Left to itself, reticulate would download an empty Python rather than look on the PATH.
  variables <- c(RETICULATE_USE_MANAGED_VENV = "no")
  # As the active environment, ours yields to a user's choice, but not to a folder named .venv.
  if (!nzchar(Sys.getenv("VIRTUAL_ENV")) && reticulate::virtualenv_exists(environment_name)) {
    variables["VIRTUAL_ENV"] <- file.path(reticulate::virtualenv_root(), environment_name)
  }
  c(variables, RETICULATE_PYTHON = without_activation(Sys.getenv("RETICULATE_PYTHON")))
}

# reticulate activates a conda environment twice, for seconds, only to learn its PATH. If that is
# already in place, a link to the same Python from another folder spares the wait.
without_activation <- function(python) {
  folder <- dirname(python)
  on_path <- strsplit(Sys.getenv("PATH"), .Platform$path.sep, fixed = TRUE)[[1]]
  is_active_conda <- folder %in% on_path && dir.exists(file.path(folder, "..", "conda-meta"))
  if (is_active_conda && Sys.info()[["sysname"]] == "Linux" && file.exists(python)) {
    link <- file.path(tempfile("conda"), "bin", basename(python))
    dir.create(dirname(link), recursive = TRUE)
    if (file.symlink(normalizePath(python), link)) link
  }
}

refuse_python <- function(...) {
  config <- if (reticulate::py_available()) reticulate::py_config()
  chosen <- Sys.getenv("RETICULATE_PYTHON")
  python <- config$python %||% chosen
  if (startsWith(python, normalizePath(tempdir())) && nzchar(Sys.readlink(python))) {
    python <- Sys.readlink(python)
  }
  is_ours <- basename(config$virtualenv %||% "") == environment_name
  choices <- c(
    RETICULATE_PYTHON = "unset RETICULATE_PYTHON",
    RETICULATE_PYTHON_ENV = "unset RETICULATE_PYTHON_ENV",
    `use_python() function` = "leave out the call of use_python() or use_virtualenv()",
    VIRTUAL_ENV = "deactivate that virtual environment"
  )
  remedy <- choices[config$forced %||% if (nzchar(chosen)) "RETICULATE_PYTHON" else ""]
  refuse(
    if (nzchar(python)) paste0("The Python at '", python, "' ") else "R found no Python, so it ",
    ..., ". Run install_pysurvq()", if (!is_ours && !is.na(remedy)) paste(" and", remedy),
    ", or set RETICULATE_PYTHON to a Python that has this version. Then restart R."
  )
}

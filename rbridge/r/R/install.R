environment_name <- "r-pysurvq"

#' Install the Python side
#'
#' Makes the Python virtual environment `r-pysurvq`, and installs torch and the Python package
#' pysurvq in it. Later R sessions find it by themselves, unless `RETICULATE_PYTHON` or
#' [reticulate::use_python()] names another Python. It lies under [reticulate::virtualenv_root()].
#' Run this again after updating the R package, since both must have the same version.
#'
#' It cannot work on a Mac with an Intel processor, for which there is no recent torch.
#'
#' @param source Where the Python package comes from: the project's folder, a wheel, or a git URL.
#'   If the R package was installed from a git repository, the default is the same repository and
#'   commit.
#' @param python The Python, 3.11 or later, to make the environment from. The default is the
#'   tested version, 3.11, if reticulate finds one, and otherwise the newest that it finds.
#' @param torch The torch to install, as a pip requirement. The default is the tested version.
#' @param torch_index The address of a package index to take torch from, if not pip's own. On
#'   macOS and Windows pip's torch is the CPU build. On Linux it may bring several gigabytes of
#'   CUDA libraries, which PyTorch's index of CPU builds avoids.
#' @return The path of the environment's Python, invisibly.
#' @examples
#' \dontrun{
#' install_pysurvq()
#' install_pysurvq(source = "path/to/the/pysurvq/checkout")
#' }
#' @export
install_pysurvq <- function(source = NULL, python = NULL, torch = "torch==2.13.0",
                            torch_index = NULL) {
  source <- pip_source(source %||% recorded_source(utils::packageDescription("pysurvq")))
  is_update <- reticulate::virtualenv_exists(environment_name)
  if (!is_update) {
    # The newest Python may have no build of the tested torch.
    python <- python %||% reticulate::virtualenv_starter("3.11") %||%
      reticulate::virtualenv_starter(">=3.11") %||%
      refuse("Found no Python 3.11 or later. Install one, or give its path as `python`.")
    reticulate::virtualenv_create(environment_name, python, packages = FALSE)
  }
  python <- reticulate::virtualenv_python(environment_name)
  run_pip(python, torch, if (!is.null(torch_index)) c("--index-url", torch_index))
  # pip would keep an older build that has the same version number.
  if (is_update) run_pip(python, "--force-reinstall", "--no-deps", source)
  run_pip(python, source)
  check_installed_version(python, source)
  message("Installed pysurvq for ", python)
  if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
    message("RETICULATE_PYTHON is set, and takes precedence. Unset it to use this environment.")
  }
  if (reticulate::py_available()) message("Python is already running. Restart R to use it.")
  invisible(python)
}

# remotes, pak and renv record in the DESCRIPTION where they took a package from.
recorded_source <- function(description) {
  commit <- description[["RemoteSha"]]
  url <- description[["RemoteUrl"]]
  if (is.null(url) && !is.null(description[["RemoteRepo"]])) {
    host <- sub("^(https?://)?(api\\.)?([^/]*).*", "\\3", description[["RemoteHost"]])
    path <- description[c("RemoteUsername", "RemoteRepo")]
    url <- paste(c("https:/", host, path), collapse = "/")
  }
  if (is.null(url) || !isTRUE(grepl("^[0-9a-f]{40}$", commit))) {
    refuse(
      "`source` must be given, since the R package was not installed from a git repository. ",
      "It is the project's folder, a wheel or a git URL."
    )
  }
  if (dir.exists(url)) url <- paste0("file://", normalizePath(url, "/"))
  paste0(url, "@", commit)
}

# pip would look a bare name up in its index, where this project is not.
pip_source <- function(source) {
  if (rlang::is_string(source)) {
    if (file.exists(source)) {
      return(normalizePath(source))
    }
    if (grepl("^git\\+|://.*\\.(whl|tar\\.gz|zip)$", source)) {
      return(source)
    }
    if (grepl("://", source, fixed = TRUE)) {
      return(paste0("git+", source))
    }
    if (grepl("^[^@/]+@[^:/]+:", source)) {
      return(paste0("git+ssh://", sub(":", "/", source, fixed = TRUE)))
    }
  }
  refuse(
    "`source` must be the project's folder, a wheel or a git URL",
    if (rlang::is_string(source)) paste0(", but there is nothing at ", quoted(source)), "."
  )
}

run_pip <- function(python, ...) {
  if (system2(python, shQuote(c("-I", "-m", "pip", "install", ...))) != 0) {
    refuse("pip could not install ", quoted(c(...)), ". Its messages above say why.")
  }
}

check_installed_version <- function(python, source) {
  code <- "import importlib.metadata as m; print(m.version('pysurvq'))"
  found <- suppressWarnings(system2(python, shQuote(c("-I", "-c", code)), TRUE, FALSE))
  needed <- getNamespaceVersion("pysurvq")[[1]]
  if (!identical(found, needed)) {
    refuse(
      quoted(source), " did not give pysurvq ", needed, ", which this R package needs. ",
      "Install both from the same source."
    )
  }
}

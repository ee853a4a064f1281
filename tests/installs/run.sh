#!/usr/bin/env bash
# Installs the last commit in each documented way, in a temporary folder, and runs the main job
# there. Use `make test-installs`, which supplies R, Python and the torch requirement.
set -euo pipefail

torch=$1
jobs=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset RETICULATE_PYTHON VIRTUAL_ENV PYTHONPATH
# Compiling all of torch to bytecode would take most of the time.
export PIP_QUIET=1 PIP_COMPILE=false

git clone --quiet "$jobs/../.." source
url=file://$work/source
python -m pip wheel --no-deps ./source
R CMD build source/rbridge/r
wheel=$(echo "$work"/pysurvq-*.whl)

# Arguments: a name, and a pip requirement.
check_python() {
  echo "== Python, from the $1"
  python -m venv "$1"
  "$1/bin/pip" install "$torch"
  "$1/bin/pip" install "$2"
  PATH=$work/$1/bin "$1/bin/python" -I "$jobs/core_job.py"
  # This adds only the extras, since the same version is already there.
  "$1/bin/pip" install "${wheel}[plot,r]"
  "$1/bin/python" -I "$jobs/extras_job.py"
  rm -rf "$1"
}

# Arguments: a name, R code that installs the R package, and any source of the Python side.
check_r() (
  echo "== R, from the $1"
  export R_LIBS=$work/$1/library WORKON_HOME=$work/$1/environments
  mkdir -p "$R_LIBS"
  Rscript -e "$2"
  Rscript -e 'do.call(pysurvq::install_pysurvq, as.list(commandArgs(TRUE)))' "${@:3}"
  # The checkout's Python is on the PATH, so the job checks which one a new session finds.
  Rscript "$jobs/job.R"
  rm -rf "$1"
)

check_python wheel "$wheel"
check_python git-url "git+$url"
check_r tarball 'install.packages(Sys.glob("pysurvq_*.tar.gz"), repos = NULL)' "$wheel"
check_r git-url "remotes::install_git('$url', subdir = 'rbridge/r', build_vignettes = TRUE,
  dependencies = FALSE)"
echo "All four installs work."

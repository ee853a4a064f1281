PREFIX := $(CURDIR)/.conda
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
R_PACKAGE := rbridge/r
R_SOURCES := $(shell find $(R_PACKAGE)/DESCRIPTION $(R_PACKAGE)/NAMESPACE $(R_PACKAGE)/R \
	$(R_PACKAGE)/inst $(R_PACKAGE)/man)

export PATH := $(PREFIX)/bin:$(PATH)
export RETICULATE_PYTHON := $(PREFIX)/bin/python
# A personal R library was built for another R, and its packages would not load in this one.
export R_LIBS_USER := $(PREFIX)/lib/R/library

.PHONY: env demo test lint test-python test-r rd

env: .conda/.r-package

.conda/.conda-packages: environment.yml
	@test -n "$(CONDA)" || { echo "None of micromamba, mamba and conda is on PATH." \
		"Install one of them, then run make again." >&2; exit 1; }
	"$(CONDA)" env create --yes --quiet --prefix "$(PREFIX)" --file environment.yml
	touch $@

.conda/.python-packages: .conda/.conda-packages pyproject.toml
	python -m pip install --quiet torch==2.13.0
	python -m pip install --quiet --editable ".[dev]"
	touch $@

.conda/.r-package: .conda/.python-packages $(R_SOURCES)
	R CMD INSTALL --preclean $(R_PACKAGE)
	touch $@

demo: env
	Rscript demo/flchain.R

test: lint test-python test-r

lint: env
	ruff check .
	ruff format --check .
	mypy
	Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'

test-python: env
	pytest

test-r: env
	cd $(R_PACKAGE)/tests && NOT_CRAN=true Rscript testthat.R

# Rewrites NAMESPACE and the help pages from the roxygen comments.
rd: .conda/.python-packages
	Rscript -e 'roxygen2::roxygenise("$(R_PACKAGE)")'

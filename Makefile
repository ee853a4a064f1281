PREFIX := $(CURDIR)/.conda
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
TORCH := torch==2.13.0
R_PACKAGE := rbridge/r
R_VIGNETTES := $(basename $(notdir $(wildcard vignettes/*.Rmd)))
R_SOURCES := $(shell find $(R_PACKAGE)/DESCRIPTION $(R_PACKAGE)/NAMESPACE $(R_PACKAGE)/R \
	$(R_PACKAGE)/inst $(R_PACKAGE)/man)

export PATH := $(PREFIX)/bin:$(PATH)
export RETICULATE_PYTHON := $(PREFIX)/bin/python
# A personal R library was built for another R, and its packages would not load in this one.
export R_LIBS_USER := $(PREFIX)/lib/R/library

.PHONY: env demo test lint test-python test-r vignettes check test-installs bench rd r-vignettes

env: .conda/.r-package

.conda/.conda-packages: environment.yml
	@test -n "$(CONDA)" || { echo "None of micromamba, mamba and conda is on PATH." \
		"Install one of them, then run make again." >&2; exit 1; }
	"$(CONDA)" env create --yes --quiet --prefix "$(PREFIX)" --file environment.yml
	touch $@

.conda/.python-packages: .conda/.conda-packages pyproject.toml
	python -m pip install --quiet $(TORCH)
	python -m pip install --quiet --editable ".[dev]"
	touch $@

.conda/.r-package: .conda/.python-packages $(R_SOURCES)
	R CMD INSTALL --preclean $(R_PACKAGE)
	touch $@

demo: env
	Rscript demo/flchain.R

# Two parts at a time, longest first. The environment's own make is new enough for --output-sync.
test: env
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
		make --jobs=2 --output-sync --no-print-directory test-python test-r vignettes lint check

lint: env
	ruff check .
	ruff format --check .
	mypy
	Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'

test-python: env
	pytest

test-r: env
	cd $(R_PACKAGE)/tests && NOT_CRAN=true Rscript testthat.R

vignettes: env
	Rscript vignettes/render.R

check test-installs: export R_PROFILE_USER := $(CURDIR)/tests/offline.Rprofile

# Runs the help pages' examples too. test-r runs the tests.
check: env
	mkdir -p build/check
	cd build/check && rm -f *.tar.gz && R CMD build ../../$(R_PACKAGE) \
		&& R CMD check --no-manual --no-tests *.tar.gz
	! grep '^Status:.*WARNING' build/check/pysurvq.Rcheck/00check.log

test-installs: env
	tests/installs/run.sh $(TORCH)

.conda/.benchmark-peers: .conda/.python-packages benchmarks/requirements.txt
	"$(CONDA)" install --yes --quiet --prefix "$(PREFIX)" --override-channels \
		--channel conda-forge r-mice
	python -m pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

# make bench DATA=folder [QUICK=1] [ARGS="real speed"]; `python -m benchmarks --help` lists ARGS.
ARGS := all
bench:
	@test -n "$(DATA)" || { echo "Give the folder of the papers' cohorts: make bench DATA=folder" >&2; \
		exit 1; }
	$(MAKE) --no-print-directory env .conda/.benchmark-peers
	python -m benchmarks $(ARGS) --data "$(DATA)" $(if $(QUICK),--quick)

# Rewrites NAMESPACE and the help pages from the roxygen comments.
rd: .conda/.python-packages
	Rscript -e 'roxygen2::roxygenise("$(R_PACKAGE)")'

# Rewrites the R package's vignettes: those of vignettes/, with their code already run.
r-vignettes: vignettes
	rm -rf $(R_PACKAGE)/vignettes
	mkdir -p $(R_PACKAGE)/vignettes/figures
	cp $(R_VIGNETTES:%=build/vignettes/%.Rmd) $(R_PACKAGE)/vignettes
	cp $(R_VIGNETTES:%=build/vignettes/figures/%-*) $(R_PACKAGE)/vignettes/figures

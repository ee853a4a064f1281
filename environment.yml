# One environment for Python and R. `make env` builds it in .conda/ and adds the pip packages.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - rpy2
  - pandoc
  - r-base=4.5
  - r-reticulate
  - r-survival
  - r-quantreg
  - r-callr
  - r-generics
  - r-ggplot2
  - r-grf
  - r-testthat
  - r-lintr
  - r-roxygen2
  - r-knitr
  - r-rmarkdown
  - r-riskregression
  - r-parsnip
  - r-haven
  - r-remotes
  - make

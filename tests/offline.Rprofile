# Without this, R CMD check and remotes fetch CRAN's index, though they need nothing from it.
options(repos = character())

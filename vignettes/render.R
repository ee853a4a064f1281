# Renders vignettes into build/vignettes/: all of them, or those named on the command line.
# Run it from the repository's root, as `make vignettes` does.

output <- file.path(getwd(), "build", "vignettes")
sources <- commandArgs(trailingOnly = TRUE)
if (length(sources) == 0) sources <- Sys.glob(c("vignettes/*.Rmd", "vignettes/*.py"))

# The page is wide enough for code and reports of 100 characters.
style <- paste(
  "<style>body { max-width: 790px; } img { max-width: 100%; box-sizing: border-box; }",
  ".caption { font-style: italic; }</style>"
)
options(digits = 3, width = 88, rmarkdown.html_vignette.check_title = FALSE)

# Writes the page with its code already run, which the R package can then build without Python.
knit_page <- function(source) {
  name <- tools::file_path_sans_ext(basename(source))
  in_python <- tools::file_ext(source) == "py"
  text <- readLines(source)
  if (in_python) text <- knitr::spin(text = text, knit = FALSE)
  unlink(file.path(output, "figures", paste0(name, "-*")))
  knitr::opts_chunk$set(
    engine = if (in_python) "python" else "R", error = FALSE, comment = "#>", collapse = TRUE,
    fig.path = paste0("figures/", name, "-"), fig.width = 7, fig.height = 4, dpi = 96,
    fig.align = "center"
  )
  knitted <- withr::with_dir(output, knitr::knit(text = text, envir = new.env(), quiet = TRUE))
  stamp <- sprintf("---\n# Generated from %s (MD5 %s): do not edit.", source, tools::md5sum(source))
  page <- file.path(output, paste0(name, ".Rmd"))
  writeLines(c(sub("---", stamp, knitted, fixed = TRUE), "", style), page)
  page
}

# pysurvq must start Python before knitr does, or torch takes R's linear algebra for its own.
stopifnot(pysurvq::pysurvq_available())
dir.create(output, showWarnings = FALSE, recursive = TRUE)
for (source in sources) {
  page <- knit_page(source)
  message(rmarkdown::render(page, quiet = TRUE))
}

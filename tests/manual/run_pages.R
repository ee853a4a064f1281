# Runs each script as if in a new session, but for Python, which starts only once.

local({
  attached <- search()
  for (script in commandArgs(trailingOnly = TRUE)) {
    message("Running ", basename(script))
    source(script, print.eval = TRUE)
    rm(list = ls(globalenv()), envir = globalenv())
    for (name in setdiff(search(), attached)) detach(name, character.only = TRUE)
  }
})

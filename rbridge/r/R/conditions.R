refuse <- function(...) {
  stop(errorCondition(paste0(...), class = "pysurvq_error"))
}

caution <- function(...) {
  warning(warningCondition(paste0(...), class = "pysurvq_warning"))
}

quoted <- function(x, most = 10) {
  shown <- paste0("'", utils::head(x, most), "'", collapse = ", ")
  if (length(x) > most) paste(shown, "and", length(x) - most, "more") else shown
}

check_dots <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  given <- setdiff(...names(), c("", NA))
  if (length(given) == 0) refuse("There are too many unnamed arguments.")
  refuse("Unknown argument(s) ", quoted(given), ". Check the spelling against the help page.")
}

check_choice <- function(value, name, choices) {
  position <- if (rlang::is_string(value)) pmatch(value, choices) else NA
  if (is.na(position)) refuse("`", name, "` must be one of ", quoted(choices), ".")
  choices[position]
}

r_terms <- c(
  "`sample_weight`" = "`weights`",
  "`groups`" = "`cluster`",
  "`X`" = "`data`",
  "`y`" = "the outcome",
  "`event`" = "`status`",
  "give the label of censoring as `censored`" = "make it a factor whose first level is censoring",
  "`event ==" = "`status ==",
  "`save`" = "save_model()",
  "(pysurvq\\.|sq\\.)?\\bsurv\\(time, event\\)" = "Surv(time, status)",
  "declare it as a category \\(a factor in R\\)" = "make it a factor",
  " \\(NaN\\)" = "",
  " sample\\(s\\)" = " row(s)",
  "\\b(NaN|nan)\\b" = "NA",
  "\\binf\\b" = "Inf",
  "\\bNone\\b" = "NULL",
  "\\bTrue\\b" = "TRUE",
  "\\bFalse\\b" = "FALSE"
)

# Python quotes a user's names and values, and those must come back as typed.
in_r_terms <- function(text) {
  skip_quoted <- "(?<!\\w)('[^']*'|\"[^\"]*\")(*SKIP)(*FAIL)|"
  for (term in names(r_terms)) {
    text <- gsub(paste0(skip_quoted, term), r_terms[[term]], text, perl = TRUE)
  }
  text
}

# Python can only point at rows by their position among those that it was sent.
naming_rows <- function(expr, row_names) {
  withCallingHandlers(expr, pysurvq_error = function(error) {
    text <- conditionMessage(error)
    found <- regmatches(text, regexec("at position ([0-9, ]+), counting from 0", text))[[1]]
    if (length(found)) {
      rows <- as.integer(strsplit(found[2], ", ", fixed = TRUE)[[1]]) + 1
      regmatches(text, regexpr(found[1], text, fixed = TRUE)) <- quoted(row_names[rows])
      refuse(text)
    }
  })
}

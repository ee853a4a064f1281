library(survival)

lung_data <- transform(survival::lung, sex = factor(sex, labels = c("male", "female")))
lung_formula <- Surv(time, status) ~ age + sex + ph.ecog

cached <- function(make) {
  value <- NULL
  function() {
    if (is.null(value)) value <<- make()
    value
  }
}

lung_cnq <- cached(function() cnq(lung_formula, lung_data, random_state = 1))
lung_tree <- cached(function() nsotree(lung_formula, lung_data, random_state = 1))

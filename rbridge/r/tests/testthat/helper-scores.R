# The restricted pinball loss of `quantiles` in `rows`, written out from its definition.
pinball_by_hand <- function(time, event, quantiles, taus, horizon, rows = seq_along(time),
                            weights = rep(1, length(time))) {
  # Events leave the risk set before censorings on the same day; all times here are whole days.
  censoring <- survival::survfit(survival::Surv(time - event / 4, 1 - event) ~ 1, weights = weights)
  capped <- pmin(time, horizon)
  uncensored <- stats::stepfun(censoring$time, c(1, censoring$surv))(capped - 1 / 2)
  known <- (weights * (event == 1 | time >= horizon) / uncensored)[rows]
  residuals <- log(capped[rows]) - log(pmin(quantiles, horizon, na.rm = TRUE))
  losses <- residuals * (rep(taus, each = length(rows)) - (residuals < 0))
  sum(known * rowMeans(losses)) / sum(known)
}

survfit_quantiles <- function(fit, newdata, taus) {
  quantile(survival::survfit(fit, newdata, se.fit = FALSE), taus)
}

score_of <- function(result, model, metric) {
  table <- summary(result)
  table[[metric]][table$model == model]
}

# The numbers at risk, failed and censored at each of `times`, for each stratum.
count_at_risk <- function(design, times) {
  groups <- split(seq_along(design$time), design$strata %||% 1)
  lapply(groups, function(rows) {
    time <- design$time[rows]
    failed <- design$event[rows] == 1
    times <- c(times[times < max(time)], max(time))
    up_to <- findInterval(time, times, left.open = TRUE) + 1
    list(
      n = length(rows),
      time = times,
      n.risk = length(rows) - findInterval(times, sort(time), left.open = TRUE),
      n.event = tabulate(up_to[failed], length(times)),
      n.censor = tabulate(up_to[!failed], length(times))
    )
  })
}

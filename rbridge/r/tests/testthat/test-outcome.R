read_outcome <- function(response, data, coding = NULL) {
  expressions <- read_response(substitute(response), parent.frame())
  evaluate_outcome(expressions, as.list(data), parent.frame(), nrow(data), coding)
}

visits <- data.frame(
  id = c("a", "b", "a", "b", "c", "d", "d"),
  start = c(2, 0, 0, 3, 1, 0, 1), stop = c(7, 2, 2, 4, 9, 1, 5),
  state = factor(c(3, 1, 1, 2, 1, 1, 2), labels = c("none", "relapse", "death")),
  lab = c(4, 1, 2, 5, 3, 6, NA), grade = ordered(c("II", "I", "I", "I", NA, "II", NA))
)

test_that("entry times and causes are read as Surv() reads them", {
  typed <- read_outcome(Surv(start, stop, state), visits)
  visits$y <- with(visits, survival::Surv(start, stop, state))
  ready <- read_outcome(y, visits)
  expect_equal(typed$entry, visits$start)
  expect_equal(typed[c("time", "entry", "event")], ready[c("time", "entry", "event")])
  expect_equal(as.integer(typed$cause), as.integer(ready$cause))
  expect_equal(ready$coding$causes, c("relapse", "death"))
  shifted <- read_outcome(Surv(start, stop, lab > 3, origin = -1), visits)
  expect_equal(shifted$entry, visits$start + 1)
  numbered <- read_outcome(Surv(stop, as.integer(state), type = "mstate"), visits)
  expect_equal(numbered$event, typed$event)
})

test_that("new rows keep training's censoring, even if their factor lacks it", {
  coding <- read_outcome(Surv(stop, state), visits)$coding
  died <- data.frame(stop = 3, state = factor("death"))
  expect_equal(read_outcome(Surv(stop, state), died, coding)$event, 1)
  died$state <- "stroke"
  expect_refusal(read_outcome(Surv(stop, state), died, coding), "'stroke'.*'relapse', 'death'")
})

test_that("a first level that is no censoring is pointed out", {
  rows <- data.frame(time = 1:2, state = factor(c("censored", "AML")))
  expect_warning(read_outcome(Surv(time, state), rows), "'AML'.*relevel")
})

test_that("a status of several numbers is not advised to censor the competing events", {
  expect_refusal(cnq(Surv(time, status) ~ age, survival::pbc), "competing events, make it a factor")
})

test_that("a cause is named by its label or its position", {
  expect_equal(cause_label(2, c("relapse", "death")), "death")
  expect_equal(cause_label(2, c("2", "5")), "2")
  expect_null(cause_label(1, NULL))
  expect_refusal(cause_label(2, NULL), "one kind of event")
  expect_refusal(cause_label("pcm", c("relapse", "death")), "'relapse', 'death'")
})

test_that("landmark() stacks the values last known, in their own classes", {
  stacked <- landmark(
    Surv(start, stop, state) ~ log(lab) + grade + cluster(id), visits,
    at = c(0, 2), window = 5
  )
  expect_equal(stacked, data.frame(
    lab = c(2, 1, 6, 4, 3, 6), grade = ordered(c("I", "I", "II", "II", NA, "II")),
    id = c("a", "b", "d", "a", "c", "d"), landmark = rep(c(0, 2), each = 3),
    time = c(5, 2, 5, 5, 5, 3),
    status = factor(c(1, 1, 2, 3, 1, 2), labels = levels(visits$state))
  ))
  one <- landmark(Surv(start, stop, state != "none") ~ . - grade + cluster(id), visits, 8, 5)
  expect_equal(one, data.frame(id = "c", lab = 3, landmark = 8, time = 1, status = 0))
})

test_that("landmark() names what it cannot stack", {
  stack <- function(formula, at = 1) landmark(formula, visits, at, window = 5)
  expect_refusal(stack(Surv(start, stop, state) ~ lab), "cluster\\(id\\)")
  expect_refusal(stack(Surv(start, stop, state) ~ bili + cluster(id)), "'bili'")
  expect_refusal(stack(Surv(start, stop, state) ~ lab + cluster(id), at = 20), "nobody is at risk")
  expect_refusal(stack(Surv(start, stop, state) ~ lab + cluster(stop > 0)), "overlap.*'6', '2'")
})

breast <- survival::rotterdam[c("dtime", "death", "age", "size", "nodes", "pgr", "meno")]
names(breast)[names(breast) == "nodes"] <- "positive nodes"
seen <- seq_len(nrow(breast)) %% 3 > 0
breast_tree <- cached(function() {
  nsotree(
    Surv(dtime, death) ~ age + size + `positive nodes` + log1p(pgr) + strata(meno), breast[seen, ],
    depth = 4, random_state = 1
  )
})

# Evaluates a printed rule on the user's own columns.
by_hand <- function(text, data) {
  text <- gsub("\\[size ?= ?([^]]+)\\]", "(size == '\\1')", text)
  text <- gsub("[positive nodes]", "`positive nodes`", text, fixed = TRUE)
  eval(str2lang(text), c(data, min = pmin, max = pmax))
}

node_members <- function(table, data) {
  members <- list(rep(TRUE, nrow(data)))
  for (node in table$node[-1]) {
    members[[node]] <- members[[table$parent[node]]] & by_hand(table$condition[node], data)
  }
  members
}

test_that("following the rules by hand gives each row's leaf and log hazard", {
  table <- rules(breast_tree())
  rows <- breast[!seen, ]
  members <- node_members(table, rows)
  expect_gt(table$leaves[1], 1)
  for (leaf in table$node[table$leaves == 1]) {
    held <- rows[members[[leaf]], ]
    expect_equal(unname(predict(breast_tree(), rows, type = "leaf")) == leaf, members[[leaf]])
    expect_equal(
      unname(predict(breast_tree(), held, type = "lp")), by_hand(table$log_hazard[leaf], held)
    )
  }
})

test_that("counts, medians and tests are those of survfit and survdiff", {
  for (new in c(FALSE, TRUE)) {
    rows <- breast[seen != new, ]
    table <- rules(breast_tree(), if (new) rows)
    rows$side <- node_members(table, rows)[[2]]
    curves <- summary(survfit(Surv(dtime, death) ~ I(!side), rows))$table
    expect_equal(table$patients[2:3], unname(curves[, "records"]))
    expect_equal(table$events[2:3], unname(curves[, "events"]))
    expect_equal(table$median[2:3], unname(curves[, "median"]))
    expect_equal(table$logrank[1], survdiff(Surv(dtime, death) ~ side + strata(meno), rows)$chisq)
    expect_equal(table$data[1], if (new) "new" else "training (descriptive)")
  }
})

test_that("new rows that are incomplete or of weight 0 are left out", {
  rows <- breast[!seen, ]
  expected <- rules(breast_tree(), rows[-(1:4), ])
  rows$age[1:2] <- NA
  expect_equal(rules(breast_tree(), rows, weights = replace(rep(2, nrow(rows)), 3:4, 0)), expected)
  expect_refusal(rules(breast_tree(), rows[1:2, ]), "no complete rows")
  expect_refusal(rules(breast_tree(), rows[-1]), "dtime")
  expect_refusal(rules(breast_tree(), weights = 1), "`weights` are for `newdata`")
  expect_refusal(rules(lung_data), "must come from nsotree")
})

test_that("print and coef show the rules, also of a saved fit", {
  copy <- unserialize(serialize(breast_tree(), NULL))
  table <- rules(copy)
  expect_equal(table, rules(breast_tree()))
  expect_output(print(copy), "n = 1988.*\\[1\\] all patients.*\\[3\\].*descriptive")
  expect_no_match(capture_output(print(copy, depth = 0)), "[2]", fixed = TRUE)
  expect_refusal(print(copy, depth = -1), "`depth`")
  expect_equal(unique(coef(copy)$node), table$node)
  expect_contains(coef(copy)$term, c("age", "positive nodes", "(constant)"))
})

test_that("the printed table gives each stratum's survival, under its own label", {
  text <- capture_output_lines(print(breast_tree(), times = 1000))
  for (meno in 0:1) {
    rows <- text[-seq_len(grep(paste0("^meno=", meno, "$"), text))]
    at_zero <- scan(text = grep("^ +0 ", rows, value = TRUE)[1], quiet = TRUE)[2]
    patient <- breast[breast$meno == meno, ][1, ]
    expect_equal(
      at_zero^predict(breast_tree(), patient, type = "risk")[[1]],
      predict(breast_tree(), patient, times = 1000)[[1]],
      tolerance = 1e-3
    )
  }
})

test_that("the plot has a card with counts and a curve for each leaf", {
  rows <- breast[!seen, ]
  table <- rules(breast_tree(), rows)
  drawing <- autoplot(breast_tree(), rows, depth = 1, time = 1825)
  labels <- ggplot2::layer_data(drawing, 2)$label
  counts <- sprintf("[%d] %d patients, %d events", 2:3, table$patients[2:3], table$events[2:3])
  expect_contains(labels, c("no", "yes", counts))
  side <- node_members(table, rows)[[2]]
  observed <- summary(survfit(Surv(dtime, death) ~ I(!side), rows), times = 1825)
  expect_contains(labels, sprintf("survival at 1825: %.0f%%", 100 * observed$surv))
  expect_equal(sum(table(ggplot2::layer_data(drawing, 1)$group) > 5), 2)
  withr::with_pdf(NULL, expect_s3_class(expect_invisible(plot(breast_tree())), "ggplot"))
  expect_refusal(autoplot(breast_tree(), depth = 9), "`depth` is 9")
  expect_refusal(autoplot(breast_tree(), time = 1e5), "`time` is 100000")
  expect_refusal(autoplot(breast_tree(), inches = 7), "`inches`")
  expect_refusal(autoplot(breast_tree(), dept_ = 2), "Unknown argument")
})

test_that("risk groups split an ordered factor as ranges, and name its levels", {
  rows <- transform(survival::pbc[1:312, ], stage = ordered(stage, labels = month.abb[1:4]))
  fit <- nsotree(Surv(time, status == 2) ~ stage, rows, leaves = "constant", max_leaves = 2)
  expect_equal(rules(fit)$condition[2:3], c("stage=Jan or Feb or Mar", "stage=Apr"))
})

test_that("the rows of one subject are one patient", {
  fit <- nsotree(Surv(futime, status == 2) ~ age + bili + cluster(id), survival::pbcseq)
  expect_output(print(fit), "312 patients, in 1945 rows")
  expect_equal(rules(fit, survival::pbcseq)$patients[1], 312)
})

test_that("each competing cause has its own tree, drawn with its cumulative incidence", {
  rows <- transform(survival::pbc, status = factor(status, 0:2, c("alive", "transplant", "death")))
  fit <- nsotree(Surv(time, status) ~ age + bili, rows, leaves = "constant", max_leaves = 3)
  expect_setequal(rules(fit)$cause, c("transplant", "death"))
  expect_equal(rules(fit, cause = 2)$events[1], sum(rows$status == "death"))
  expect_equal(unique(coef(fit, cause = "death")$cause), "death")
  expect_output(print(fit), "hazard of cause transplant")
  rows$leaf <- predict(fit, rows, type = "leaf", cause = "death")
  observed <- summary(survfit(Surv(time, status) ~ leaf, rows), times = 1000)$pstate[, 3]
  labels <- ggplot2::layer_data(autoplot(fit, time = 1000, cause = "death"), 2)$label
  expect_contains(labels, sprintf("incidence at 1000: %.0f%%", 100 * observed))
  expect_refusal(autoplot(fit), "`cause`")
})

test_that("a tree is printed and drawn at a time in other units than the outcome's", {
  data <- transform(breast[seen, ], dtime = as.difftime(dtime, units = "days"))
  fit <- nsotree(Surv(dtime, death) ~ age + size, data, random_state = 1)
  weeks <- as.difftime(100, units = "weeks")
  text <- function(times) capture_output(print(fit, times = times))
  expect_identical(text(weeks), text(700))
  labels <- function(time) ggplot2::layer_data(autoplot(fit, time = time), 2)$label
  expect_identical(labels(weeks), labels(700))
})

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

test_that("the plot has a curve and counts for each branch", {
  rows <- breast[!seen, ]
  table <- rules(breast_tree(), rows)
  drawing <- autoplot(breast_tree(), rows, depth = 1)
  labels <- ggplot2::layer_data(drawing, 2)$label
  counts <- sprintf("[%d]: n=%d, %d events", 2:3, table$patients[2:3], table$events[2:3])
  expect_contains(labels, paste(c("no", "yes"), counts))
  expect_equal(sum(table(ggplot2::layer_data(drawing, 1)$group) > 5), 2)
  withr::with_pdf(NULL, expect_s3_class(expect_invisible(plot(breast_tree())), "ggplot"))
  expect_refusal(autoplot(breast_tree(), depth = 9), "`depth` is 9")
  expect_refusal(autoplot(breast_tree(), inches = 7), "`inches`")
  expect_refusal(autoplot(breast_tree(), dept_ = 2), "Unknown argument")
})

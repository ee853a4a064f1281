test_that("the Python side comes from the repository and commit of the R package", {
  commit <- strrep("a1", 20)
  source_of <- function(...) pip_source(recorded_source(list(..., RemoteSha = commit)))
  at_commit <- function(url) paste0(url, "@", commit)
  expect_equal(source_of(RemoteUrl = "file:///srv/pysurvq"), at_commit("git+file:///srv/pysurvq"))
  expect_equal(
    source_of(RemoteUrl = "git@example.org:a/b.git"), at_commit("git+ssh://git@example.org/a/b.git")
  )
  expect_equal(
    source_of(RemoteHost = "api.example.org", RemoteUsername = "a", RemoteRepo = "b"),
    at_commit("git+https://example.org/a/b")
  )
  expect_refusal(recorded_source(list(RemoteUrl = "/srv/r", RemoteSha = "0.2.0")), "`source` must")
})

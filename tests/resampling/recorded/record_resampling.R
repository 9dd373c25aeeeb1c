# Record R's draws and rsample's rows for tests/resampling. Run from the repository root:
#   Rscript tests/resampling/recorded/record_resampling.R

library(rsample)
invisible(Sys.setlocale("LC_COLLATE", "C.UTF-8"))
stopifnot(identical(sort(c("Yes", "no")), c("no", "Yes")))

# An order-sensitive checksum stands for a long vector of positions.
checksum <- function(rows) sum((as.numeric(rows) * (seq_along(rows) %% 9973 + 1)) %% 1000003)

draw <- function(seed, n, size, replace) {
  set.seed(seed)
  rows <- sample.int(n, size, replace)
  list(seed = seed, n = n, size = size, replace = replace, checksum = checksum(rows), after = runif(1))
}
sizes <- c(1, 2, 3, 255, 256, 257, 1000, 32768, 32769, 65536, 65537, 300000)
draws <- c(
  lapply(sizes, function(n) draw(1, n, n, FALSE)),
  lapply(sizes, function(n) draw(-7, n, ceiling(0.75 * n), FALSE)),
  lapply(sizes, function(n) draw(2147483647, n, n + 3, TRUE)),
  list(draw(0, 1e7, 20000, FALSE), draw(5, 1e7 + 1, 50000, FALSE), draw(5, 2e9, 100, TRUE))
)

set.seed(1)
n <- 240
rows <- data.frame(
  row = seq_len(n),
  text = sample(c("Yes", "no"), n, TRUE),
  few = sample(c(2, 10, 1.5), n, TRUE),
  flag = runif(n) < 0.3,
  rare = sample(c("a", "b", "c", "d"), n, TRUE, c(0.5, 0.4, 0.06, 0.04)),
  all_rare = sample(letters, n, TRUE),
  number = round(rnorm(n), 3),
  tied = pmax(0, sample(-9:7, n, TRUE)) / 10,
  holes = replace(round(runif(n), 3), sample(n, 20), NA),
  text_holes = sample(c("u", "v", NA), n, TRUE),
  patient = sample(40, n, TRUE, prob = 1:40)
)
rows$ward <- c("b", "C", "a")[rows$patient %% 3 + 1]

parts <- function(result) {
  if (inherits(result, "three_way_split")) {
    return(list(training(result), validation(result), testing(result)))
  }
  splits <- if (inherits(result, "rset")) result$splits else list(result)
  do.call(c, lapply(splits, function(split) list(analysis(split), assessment(split))))
}

resample <- function(name, n, seed, ...) {
  arguments <- Filter(Negate(is.null), list(...))
  set.seed(seed)
  result <- suppressWarnings(do.call(name, c(list(rows[seq_len(n), ]), arguments)))
  ids <- if (inherits(result, "rset")) do.call(paste, c(as.list(result)[-1], sep = "_"))
  list(
    name = name, n = n, seed = seed, arguments = arguments, ids = I(as.character(ids)), after = runif(1),
    checksums = vapply(parts(result), function(part) checksum(part$row), 0)
  )
}

cases <- list(resample("initial_split", 100, 1, prop = 0.29), resample("vfold_cv", 12, 1, v = 10, strata = "text"))
for (strata in c(list(NULL), as.list(names(rows)[2:10]))) {
  for (size in c(37, 70, 240)) {
    cases <- c(cases, list(
      resample("initial_split", size, 123, prop = 0.75, strata = strata),
      resample("initial_validation_split", size, 2, prop = c(0.5, 0.3), strata = strata),
      resample("vfold_cv", size, -7, v = 3, repeats = 2, strata = strata),
      resample("mc_cv", size, 1, prop = 0.6, times = 3, strata = strata, breaks = 3),
      resample("bootstraps", size, 9, times = 3, strata = strata, pool = 0.02)
    ))
  }
}
for (seed in 1:3) {
  cases <- c(cases, list(resample("group_vfold_cv", 60, seed, group = "patient")))
  for (strata in list(NULL, "ward")) {
    cases <- c(cases, list(
      resample("group_initial_split", n, seed, group = "patient", prop = 0.7, strata = strata),
      resample("group_vfold_cv", n, seed, group = "patient", v = 4, repeats = 2, strata = strata),
      resample("group_vfold_cv", n, seed, group = "patient", v = 5, balance = "observations", strata = strata)
    ))
  }
}

set.seed(123)
split <- initial_split(rows, strata = "text")
folds <- vfold_cv(training(split), v = 4, strata = "number")
chained <- vapply(parts(folds), function(part) checksum(part$row), 0)

set.seed(4)
long <- vapply(parts(bootstraps(data.frame(row = 1:5000), times = 3)), function(part) checksum(part$row), 0)

jsonlite::write_json(
  list(
    versions = list(R = format(getRversion()), rsample = format(packageVersion("rsample"))),
    draws = draws, rows = as.list(rows), cases = cases, chained = chained, long = long
  ),
  "tests/resampling/recorded/rsample.json",
  auto_unbox = TRUE, digits = NA, na = "null"
)

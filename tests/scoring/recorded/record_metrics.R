# Record yardstick's answers for tests/scoring. Run from the repository root:
#   Rscript tests/scoring/recorded/record_metrics.R

library(yardstick)
set.seed(1)

classified <- function(classes, n = 60, said = classes, seen = classes) {
  truth <- factor(sample(seen, n, TRUE, prob = seq_along(seen)), classes)
  # Small whole numbers make tied scores.
  mass <- matrix(sample(4, n * length(classes), TRUE), n) + 2 * outer(truth, classes, "==")
  best <- said[max.col(mass[, match(said, classes), drop = FALSE], "first")]
  probabilities <- setNames(as.data.frame(round(mass / rowSums(mass), 6)), paste0("pred_", classes))
  data.frame(truth, pred_class = factor(best, classes), probabilities, weight = sample(0:8, n, TRUE) / 2)
}
tables <- list(
  two = classified(c("a", "b")),
  four = classified(c("a", "b", "c", "d")),
  never_said = classified(c("a", "b", "c"), said = c("a", "b")),
  never_seen = classified(c("a", "b", "c"), seen = c("a", "c")),
  one_said = classified(c("a", "b"), said = "b"),
  numbers = data.frame(truth = round(rnorm(40, 5), 3), weight = sample(8, 40, TRUE) / 2)
)
tables$numbers$pred <- round(2 * tables$numbers$truth + rnorm(40), 3)
tables$numbers$pred[3] <- tables$two$truth[5] <- tables$four$pred_class[7] <- tables$four$pred_b[9] <- NA

rates <- c("bal_accuracy", "sens", "sensitivity", "recall", "spec", "specificity", "precision", "j_index", "f_meas")
areas <- c("roc_auc", "pr_auc", "average_precision")
of_scores <- c(areas, "mn_log_loss", "brier_class", "roc_curve", "pr_curve")

ask <- function(table, name, ..., weighted = FALSE, event = NULL) {
  data <- tables[[table]]
  columns <- if (table == "numbers") "pred" else "pred_class"
  if (name %in% of_scores) {
    columns <- paste0("pred_", levels(data$truth))
    if (length(columns) == 2) columns <- paste0("pred_", c(event, "a")[1])
  }
  extra <- c(if (weighted) list(case_weights = "weight"), if (!is.null(event)) list(event_level = "second"))
  answer <- suppressWarnings(do.call(name, c(list(data, "truth"), as.list(columns), list(...), extra)))
  names(answer) <- sub("^\\.", "", names(answer))
  options <- c(list(...), list(na_rm = TRUE), if (weighted) list(case_weights = "weight"), event = event)
  list(table = table, name = name, options = options, answer = lapply(answer, I))
}

cases <- list(ask("two", "f_meas", beta = 2), ask("four", "f_meas", beta = 0.5))
add <- function(...) cases[[length(cases) + 1]] <<- ask(...)
for (weighted in c(FALSE, TRUE)) {
  for (name in c("rmse", "mae", "rsq", "rsq_trad")) add("numbers", name, weighted = weighted)
  for (table in setdiff(names(tables), "numbers")) {
    for (name in c("accuracy", "kap", "mcc", "mn_log_loss", rates)) add(table, name, weighted = weighted)
  }
  for (name in c(rates, areas, "ppv", "npv", "roc_curve", "pr_curve")) {
    add("two", name, weighted = weighted)
    add("two", name, weighted = weighted, event = "b")
  }
  for (estimator in c("macro", "macro_weighted")) {
    for (name in c(areas, "ppv", "npv")) add("four", name, estimator = estimator, weighted = weighted)
  }
  for (table in c("four", "never_said", "never_seen")) {
    for (estimator in c("macro_weighted", "micro")) {
      for (name in c("sens", "precision", "f_meas", "spec")) add(table, name, estimator = estimator, weighted = weighted)
    }
  }
}
for (weighting in c("linear", "quadratic")) add("four", "kap", weighting = weighting)
for (name in c("roc_auc", "brier_class", "roc_curve", "pr_curve")) add("four", name)
add("never_seen", "roc_auc")
for (estimator in c("macro", "macro_weighted")) for (name in areas) add("never_seen", name, estimator = estimator)
add("two", "brier_class")

jsonlite::write_json(
  list(
    versions = list(R = format(getRversion()), yardstick = format(packageVersion("yardstick"))),
    tables = lapply(tables, as.list), cases = cases,
    confusion = unclass(conf_mat(tables$four, truth, pred_class)$table)
  ),
  "tests/scoring/recorded/yardstick.json",
  auto_unbox = TRUE, digits = NA, na = "null"
)

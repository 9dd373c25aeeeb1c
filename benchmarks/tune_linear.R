# tidymodels tuning a linear SVM over 10 folds and 20 costs, on two cores. The argument is a CSV file.
suppressPackageStartupMessages(library(tidymodels))
future::plan(future::multicore, workers = 2)

rows <- read.csv(commandArgs(trailingOnly = TRUE)[1]) |> mutate(y = factor(y))
set.seed(1)
tuned <- tune_grid(
  workflow(
    recipe(y ~ ., rows) |> step_normalize(all_numeric_predictors()),
    svm_linear(mode = "classification", cost = tune()) |> set_engine("LiblineaR")
  ),
  vfold_cv(rows, v = 10),
  grid = tibble(cost = 2^seq(-10, 5, length.out = 20)),
  metrics = metric_set(accuracy)
)
stopifnot(nrow(collect_metrics(tuned)) == 20)

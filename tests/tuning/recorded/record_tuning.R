# Record dials' grids, and per-fold metrics from a plain loop over LiblineaR, for tests/tuning.
# Run from the repository root:
#   Rscript tests/tuning/recorded/record_tuning.R

suppressPackageStartupMessages({
  library(dials)
  library(rsample)
  library(yardstick)
})

costs <- c(0.001, 0.05, 1, 100)

# Types 2 and 11 are primal, so a tight epsilon takes them to the optimum.
score_fold <- function(split, outcome, predictors, cost) {
  train <- analysis(split)
  test <- assessment(split)
  x <- scale(train[predictors])
  new_x <- scale(test[predictors], attr(x, "scaled:center"), attr(x, "scaled:scale"))
  y <- train[[outcome]]
  truth <- test[[outcome]]
  if (is.numeric(y)) {
    # svmstat centres an outcome whose range excludes zero, on its median.
    fit <- LiblineaR::LiblineaR(x, y - median(y), type = 11, cost = cost, epsilon = 1e-12, svr_eps = 0.1)
    said <- predict(fit, new_x)$predictions + median(y)
    return(c(rmse = rmse_vec(truth, said), rsq = rsq_vec(truth, said)))
  }
  fit <- LiblineaR::LiblineaR(x, y, type = 2, cost = cost, epsilon = 1e-12)
  answer <- predict(fit, new_x, decisionValues = TRUE)
  said <- factor(answer$predictions, levels(y))
  scores <- answer$decisionValues[, levels(y)]
  # A binary fit scores one class, and leaves zeros for the other.
  if (nlevels(y) == 2) scores <- scores[, 1] - scores[, 2]
  c(accuracy = accuracy_vec(truth, said), roc_auc = roc_auc_vec(truth, scores), f_meas = f_meas_vec(truth, said))
}

cross_validate <- function(data, outcome, predictors, strata) {
  set.seed(1)
  folds <- vfold_cv(data, v = 5, strata = all_of(strata))
  scores <- lapply(costs, function(cost) {
    as.data.frame(t(sapply(folds$splits, score_fold, outcome, predictors, cost)))
  })
  list(outcome = outcome, predictors = predictors, scores = lapply(scores, as.list))
}

read <- function(name) janitor::clean_names(read.csv(file.path("data", name), stringsAsFactors = TRUE))
patients <- transform(read("breast-cancer.csv"), class = factor(class, c(1, 0)))
flowers <- read("iris.csv")
concrete <- read("concrete.csv")

set.seed(7)
random <- grid_random(cost(), degree_int(), svm_margin(), size = 6)

packages <- c("dials", "rsample", "yardstick", "LiblineaR")
jsonlite::write_json(
  list(
    versions = c(list(R = format(getRversion())), sapply(packages, \(name) format(packageVersion(name)))),
    costs = costs,
    folds = list(
      "breast-cancer" = cross_validate(patients, "class", c("bland_chromatin", "clump_thickness"), "class"),
      iris = cross_validate(flowers, "species", names(flowers)[1:4], "species"),
      concrete = cross_validate(concrete, "compressive_strength", names(concrete)[1:8], "compressive_strength")
    ),
    regular = unname(as.matrix(grid_regular(cost(), rbf_sigma(), degree_int(), levels = c(4, 3, 2)))),
    others = unname(as.matrix(grid_regular(scale_factor(), kernel_offset(), threshold(), levels = 2))),
    random = unname(as.matrix(random))
  ),
  "tests/tuning/recorded/tuning.json",
  auto_unbox = TRUE, digits = NA
)

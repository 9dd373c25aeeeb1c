# The main job in tidymodels alone: the breast-cancer boundary in the data's own units.
#
#   Rscript r_scripts/main_job.R [data/breast-cancer.csv]

suppressPackageStartupMessages(library(tidymodels))

path <- c(commandArgs(trailingOnly = TRUE), "data/breast-cancer.csv")[1]
patients <- read.csv(path) |>
  janitor::clean_names() |>
  mutate(class = factor(class))

set.seed(123)
split <- initial_split(patients)
train <- training(split)
test <- testing(split)

rec <- recipe(class ~ bland_chromatin + single_epithelial_cell_size, data = train) |>
  step_normalize(all_numeric_predictors())

# parsnip does not pass its own cost on to LiblineaR, and the default solver stops short of the optimum.
spec <- svm_linear(mode = "classification") |>
  set_engine("LiblineaR", type = 2, cost = 1, epsilon = 1e-10)

fitted <- workflow(rec, spec) |> fit(train)

# Undo the normalization, matching statistics to weights by name.
weights <- tidy(fitted) |> pull(estimate, name = term)
statistics <- tidy(extract_recipe(fitted), 1)
means <- statistics |> filter(statistic == "mean") |> pull(value, name = terms)
sds <- statistics |> filter(statistic == "sd") |> pull(value, name = terms)
original <- weights[names(sds)] / sds
bias <- weights[["Bias"]] - sum(original * means[names(sds)])

y_weight <- original[["single_epithelial_cell_size"]]
cat(sprintf("slope %.6f, intercept %.6f\n", -original[["bland_chromatin"]] / y_weight, -bias / y_weight))
print(conf_mat(augment(fitted, test), class, .pred_class))

# R's side of check_parity(): run a generated script and collect what each stage produced.

suppressPackageStartupMessages(library(tidymodels))
source("engine_matrix.R", local = TRUE, encoding = "UTF-8")
source("finish.R", local = TRUE, encoding = "UTF-8")

run_text <- function(text, home) eval(parse(text = text, keep.source = FALSE, encoding = "UTF-8"), home)

run_script <- function(script, train) {
  home <- new.env(parent = globalenv())
  home$train <- train
  run_text(script, home)
  home
}

recipe_results <- function(learned, baked) {
  list(statistics = lapply(seq_along(learned$steps), \(number) tidy(learned, number)), baked = baked)
}

prepare <- function(script, train) {
  learned <- prep(run_script(script, train)$rec)
  recipe_results(learned, bake(learned, NULL))
}

# Kept so that finishing a fit need not wait for the engine again.
last_refit <- NULL

# `ours` are svmstat's weights, named by term, for which R works out the objective too.
# With `finish`, the results are those of R's own optimum, or NULL if it cannot find that.
refit <- function(script, train, new_data, ours = NULL, finish = FALSE) {
  home <- if (finish && identical(last_refit$given, list(script, train))) last_refit$home else run_script(script, train)
  last_refit <<- if (!finish) list(given = list(script, train), home = home)
  mold <- extract_mold(home$fitted)
  if (finish && !finish_in_place(home, mold, script)) return(NULL)
  baked <- home$bake_predictors(new_data)
  known <- is.finite(rowSums(data.matrix(baked)))
  decision <- home$decision_values(baked[known, ])[match(seq_along(known), which(known)), , drop = FALSE]
  x <- engine_matrix(home$engine, mold$predictors)
  c(
    recipe_results(extract_recipe(home$fitted), data.frame(x, mold$outcomes, check.names = FALSE)),
    list(sources = I(attr(x, "sources"))),
    list(decision = decision, predictions = I(home$predict_rows(new_data)[[1]])),
    mget(intersect(c("weights", "original", "line", "width", "tube"), names(home)), home),
    switch(home$spec$engine,
      LiblineaR = list(objectives = objectives(home, mold, ours)),
      kernlab = list(violation = if (finish) 0 else violation(home, mold)),
      glm = list(objectives = deviances(home, mold, ours), separated = max(abs(predict(home$engine))) > 15),
      list()
    )
  )
}

# Put the optimum into the fitted workflow, and work out the script's results again.
finish_in_place <- function(home, mold, script) {
  y <- mold$outcomes[[1]]
  costs <- if (is.factor(y)) class_costs(home, if (isS4(home$engine)) "class.weights" else "wi", y)[y]
  engine <- finished_engine(home$engine, mold, setting(home, "cost"), costs, home$tube)
  if (is.null(engine)) return(FALSE)
  home$fitted$fit$fit$fit <- engine
  run_text(sub(".*\n# Results ----\n", "", script), home)
  TRUE
}

setting <- function(home, name) rlang::eval_tidy(c(home$spec$eng_args, home$spec$args)[[name]])

class_costs <- function(home, name, y) {
  weights <- setting(home, name)
  setting(home, "cost") * if (is.null(weights)) rep(1, nlevels(y)) else unname(weights)
}

in_order <- function(ours, mold) {
  ours$weights[, c(match(names(mold$predictors), ours$terms), ncol(ours$weights)), drop = FALSE]
}

# LIBLINEAR's objective at R's weights and at svmstat's. The lower one is nearer the optimum.
objectives <- function(home, mold, ours) {
  x <- cbind(as.matrix(mold$predictors), 1)
  y <- mold$outcomes[[1]]
  type <- setting(home, "type")
  objective <- function(weights) {
    scores <- x %*% t(weights)
    if (type == 4 && nlevels(y) == 2) {
      weights <- rbind(weights, -weights) / 2
      scores <- scores %*% t(ifelse(levels(y) == home$event, 1, -1)) / 2
    }
    if (!is.factor(y)) {
      costs <- setting(home, "cost")
      loss <- pmax(abs(y - scores) - home$tube, 0)
    } else if (type == 4) {
      own <- outer(y, levels(y), "==")
      costs <- class_costs(home, "wi", y)[y]
      loss <- apply(scores + !own, 1, max) - rowSums(scores * own)
    } else {
      own <- outer(y, if (nlevels(y) == 2) home$event else levels(y), "==")
      # Against the rest, only the class itself carries its weight.
      costs <- ifelse(own | nlevels(y) == 2, class_costs(home, "wi", y)[y], setting(home, "cost"))
      loss <- pmax(1 - ifelse(own, scores, -scores), 0)
    }
    penalty <- if (type == 5) sum(abs(weights)) else sum(weights^2) / 2
    penalty + sum(costs * loss^(if (type %in% c(2, 5, 11)) 2 else 1))
  }
  list(r = objective(home$weights), svmstat = objective(in_order(ours, mold)))
}

deviances <- function(home, mold, ours) {
  x <- cbind(as.matrix(mold$predictors), 1)
  sides <- ifelse(mold$outcomes[[1]] == home$event, 1, -1)
  deviance <- \(weights) -2 * sum(home$engine$prior.weights * plogis(sides * x %*% t(weights), log.p = TRUE))
  list(r = deviance(home$weights), svmstat = deviance(in_order(ours, mold)))
}

# How far kernlab's answer is from its optimality conditions, in margins or standard deviations.
# It keeps kernel values in single precision, so this can be far above its tolerance.
violation <- function(home, mold) {
  engine <- home$engine
  y <- mold$outcomes[[1]]
  worst <- function(dual, cost, shortfall) max(0, shortfall[dual < cost * (1 - 1e-9)], -shortfall[dual > 0])
  spread <- function(rows, values) replace(numeric(length(y)), rows, values)
  if (!is.factor(y)) {
    unit <- if (is.null(kernlab::scaling(engine))) 1 else sd(y)
    residual <- (y - home$decision_values(mold$predictors)) / unit
    dual <- spread(kernlab::alphaindex(engine), kernlab::coef(engine))
    sides <- sapply(c(-1, 1), \(side) worst(pmax(side * dual, 0), setting(home, "cost"), side * residual - home$tube))
    return(max(sides) * unit / sd(y))
  }
  scores <- kernlab::predict(engine, mold$predictors, type = "decision")
  costs <- class_costs(home, "class.weights", y)[y]
  pairs <- combn(nlevels(y), 2)
  max(sapply(seq_len(ncol(pairs)), function(pair) {
    rows <- as.integer(y) %in% pairs[, pair]
    dual <- spread(kernlab::alphaindex(engine)[[pair]], kernlab::alpha(engine)[[pair]])
    shortfall <- 1 - ifelse(as.integer(y) == pairs[2, pair], 1, -1) * scores[, pair]
    worst(dual[rows], costs[rows], shortfall[rows])
  }))
}

# The positions of the rows in each part of each split, drawn as `origin` says.
draw <- function(data, origin) {
  data$.position <- seq_len(nrow(data))
  set.seed(origin$seed)
  runif(origin$skipped)
  drawn <- do.call(getExportedValue("rsample", origin$name), c(list(data), origin$arguments))
  positions <- function(split) {
    parts <- if (inherits(split, "initial_validation_split")) c(training, validation, testing) else c(analysis, assessment)
    lapply(parts, \(part) I(part(split)$.position))
  }
  lapply(if (inherits(drawn, "rset")) drawn$splits else list(drawn), positions)
}

# yardstick's value for each metric. Each of `scores` has a column for each class.
score <- function(metrics, truth, predicted, scores, event) {
  lapply(metrics, function(metric) {
    estimate <- if (metric$kind %in% names(scores)) scores[[metric$kind]] else predicted
    options <- metric$options
    if (nlevels(truth) == 2) {
      if (is.matrix(estimate)) estimate <- estimate[, event]
      options$event_level <- c("first", "second")[event]
    }
    do.call(getExportedValue("yardstick", paste0(metric$name, "_vec")), c(list(truth, estimate), options))
  })
}

# As collect_metrics(), for a matrix of resamples by candidates.
summarize_scores <- function(scores) {
  list(
    mean = I(colMeans(scores, na.rm = TRUE)),
    std_err = I(apply(scores, 2, sd, na.rm = TRUE) / sqrt(colSums(!is.na(scores))))
  )
}

# A script with R's default settings. Drawing the split first puts the random stream where a user's would be.
default_run <- function(script, train, new_data, seed, drawn) {
  if (is.null(drawn)) set.seed(seed) else draw(drawn$data, drawn$origin)
  home <- run_script(script, train)
  arguments <- get_from_env("svm_linear_args")
  c(
    list(
      predictions = I(home$predict_rows(new_data)[[1]]),
      passes_cost = "cost" %in% arguments$original[arguments$engine == "LiblineaR"]
    ),
    mget(intersect("line", names(home)), home)
  )
}

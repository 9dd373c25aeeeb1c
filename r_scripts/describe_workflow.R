# Describe a fitted workflow in an .rds file as plain values, for from_r() and explain_mismatch().

source("describe_recipe.R", local = TRUE, encoding = "UTF-8")
source("engine_matrix.R", local = TRUE, encoding = "UTF-8")

checked_rows <- 200

read_fit <- function(path) {
  for (package in c("workflows", "parsnip", "recipes")) loadNamespace(package)
  object <- tryCatch(suppressWarnings(readRDS(path)), error = function(condition) NULL)
  if (inherits(object, "last_fit")) object$.workflow[[1]] else object
}

# The arguments of the engine's call. NA stands for one that named a variable which is gone.
evaluated <- function(arguments) {
  arguments <- arguments[!names(arguments) %in% c("x", "y", "data", "target", "formula")]
  lapply(arguments, function(value) tryCatch(rlang::eval_tidy(value), error = function(condition) NA))
}

is_lost <- function(value) identical(value, NA)

engine_arguments <- function(workflow) evaluated(workflows::extract_fit_parsnip(workflow)$spec$method$fit$args)

as_frame <- function(baked) if (is.data.frame(baked)) baked else tibble::as_tibble(as.matrix(baked))

# For each factor that kernlab codes, a row of numbers for each level, or NULL for plain indicators.
engine_contrasts <- function(engine, baked) {
  sapply(names(Filter(is.factor, baked)), simplify = FALSE, function(column) {
    levels <- levels(baked[[column]])
    rows <- baked[rep(1, length(levels)), , drop = FALSE]
    rows[[column]][] <- levels
    x <- engine_matrix(engine, rows)
    coding(column, levels, x[, attr(x, "sources") == column, drop = FALSE])$contrasts
  })
}

# Decision values as R gives them, with one column for two classes.
engine_scores <- function(engine, x) {
  if (isS4(engine)) {
    return(as.matrix(kernlab::predict(engine, x, type = if (engine@type == "C-svc") "decision" else "response")))
  }
  if (engine$Type > 10) return(as.matrix(stats::predict(engine, x)$predictions))
  scores <- stats::predict(engine, x, decisionValues = TRUE)$decisionValues
  if (engine$NbClass == 2) return(scores[, 1, drop = FALSE] - scores[, 2])
  scores[, order(engine$ClassNames), drop = FALSE]
}

describe_liblinear <- function(engine, width) {
  w <- engine$W
  if (nrow(w) == 2) w <- w[1, , drop = FALSE] - w[2, ]
  if (nrow(w) > 2) w <- w[order(engine$ClassNames), ]
  list(
    type = engine$Type, bias = engine$Bias, weights = w[, seq_len(width), drop = FALSE],
    intercepts = I(if (engine$Bias > 0) unname(w[, width + 1]) * engine$Bias else numeric(nrow(w))),
    positive = if (engine$Type < 10) as.character(engine$ClassNames[1])
  )
}

describe_kernlab <- function(engine, width, classes) {
  listed <- function(value) if (is.list(value)) value else list(value)
  center <- numeric(width)
  scale <- rep(1, width)
  scaling <- engine@scaling
  if (is.list(scaling)) {
    center[scaling$scaled] <- scaling$x.scale$`scaled:center`
    scale[scaling$scaled] <- scaling$x.scale$`scaled:scale`
  }
  rows <- unlist(engine@alphaindex)
  list(
    kernel = class(engine@kernelf)[1], parameters = kernlab::kpar(engine@kernelf),
    cost = engine@param$C, margin = engine@param$epsilon,
    scaled = is.list(scaling), center = I(center), scale = I(scale),
    standardized = I(if (is.list(scaling)) scaling$scaled else logical(width)),
    outcome = unname(unlist(scaling$y.scale)),
    rows = I(rows), counts = I(lengths(listed(engine@alphaindex))), duals = I(unname(unlist(engine@coef))),
    vectors = do.call(rbind, listed(engine@xmatrix))[match(sort(unique(rows)), rows), , drop = FALSE],
    intercepts = I(-engine@b), positive = classes[2],
    # kernlab numbers the classes that have rows, and then looks those numbers up among all the levels.
    labels = if (!is.null(classes)) I(engine@lev[seq_along(classes)])
  )
}

# What svmstat has no counterpart of, in words, or NULL.
obstacle <- function(workflow, known_steps, known_kernels) {
  engine <- workflows::extract_fit_engine(workflow)
  if (!inherits(engine, c("LiblineaR", "ksvm"))) {
    return(sprintf('the engine "%s"', workflows::extract_spec_parsnip(workflow)$engine))
  }
  loadNamespace(if (isS4(engine)) "kernlab" else "LiblineaR")
  if (!isS4(engine) && !engine$Type %in% c(1:5, 11:13)) return(sprintf("LiblineaR's type = %d", engine$Type))
  if (isS4(engine) && !engine@type %in% c("C-svc", "eps-svr")) return(sprintf('kernlab\'s type = "%s"', engine@type))
  if (isS4(engine) && !inherits(engine@kernelf, c(known_kernels, "vanillakernel"))) {
    return(sprintf("kernlab's %s", class(engine@kernelf)[1]))
  }
  if (length(workflow$post$actions) > 0) return("a tailor")
  if (!is.null(workflow$fit$actions$model$formula)) return("a formula in add_model()")
  if (is.null(workflow$pre$mold$predictors)) return("its data removed by butcher")
  mold <- workflow$pre$mold
  inputs <- if (is.null(mold$blueprint$recipe)) mold$blueprint$ptypes$predictors else as_frame(mold$predictors)
  dates <- names(Filter(\(x) inherits(x, c("Date", "POSIXt", "difftime")), inputs))
  if (length(dates) > 0) return(sprintf('the date or time "%s" as a predictor', dates[1]))
  steps <- vapply(mold$blueprint$recipe$steps, function(step) class(step)[1], "")
  if (length(unknown <- setdiff(steps, known_steps)) > 0) paste0(unknown, "()", collapse = ", ")
}

training_columns <- function(workflow) {
  baked <- as_frame(workflows::extract_mold(workflow)$predictors)
  baked[] <- lapply(baked, function(x) if (is.character(x)) factor(x) else x)
  baked
}

training_outcome <- function(workflow) {
  y <- workflows::extract_mold(workflow)$outcomes[[1]]
  if (is.factor(y)) droplevels(y) else as.numeric(y)
}

describe_workflow <- function(path, known_steps, known_kernels) {
  workflow <- read_fit(path)
  if (!inherits(workflow, "workflow") || !workflows::is_trained_workflow(workflow)) {
    return(list(found = if (inherits(workflow, "workflow")) "unfitted workflow" else class(workflow)[length(class(workflow))]))
  }
  if (!is.null(refused <- obstacle(workflow, known_steps, known_kernels))) return(list(refused = refused))
  mold <- workflows::extract_mold(workflow)
  recipe <- if (inherits(mold$blueprint, "recipe_blueprint")) describe_recipe(workflow) else describe_formula(mold)
  if (!is.null(recipe$refused_terms)) return(list(refused = paste("the formula term", recipe$refused_terms)))

  engine <- workflows::extract_fit_engine(workflow)
  baked <- training_columns(workflow)
  x <- engine_matrix(engine, baked)
  if (anyNA(x) || anyNA(mold$outcomes)) { # kernlab leaves out such rows by itself
    columns <- if (inherits(mold$blueprint, "recipe_blueprint")) c(names(baked), names(mold$outcomes)) else names(recipe$kinds)
    recipe$steps <- c(recipe$steps, list(list(name = "naomit", learned = list(columns = I(columns)))))
  }
  is_coded <- isS4(engine) & !vapply(baked, is.numeric, NA)
  sample <- x[unique(round(seq(1, nrow(x), length.out = checked_rows))), , drop = FALSE]
  sample <- sample[stats::complete.cases(sample), , drop = FALSE]
  arguments <- engine_arguments(workflow)
  y <- training_outcome(workflow)
  raw <- mold$blueprint$ptypes$predictors
  list(
    recipe = recipe,
    closed = I(if (!isTRUE(mold$blueprint$allow_novel_levels)) names(Filter(is.factor, raw)) else character()),
    engine = if (isS4(engine)) "kernlab" else "LiblineaR",
    model = if (isS4(engine)) describe_kernlab(engine, ncol(x), levels(y)) else describe_liblinear(engine, ncol(x)),
    arguments = lapply(Filter(is.numeric, arguments), c),
    lost = I(as.character(names(Filter(is_lost, arguments)))),
    asked = Filter(is.numeric, evaluated(workflows::extract_spec_parsnip(workflow)$args)),
    width_given = "kpar" %in% names(arguments),
    factors = if (any(is_coded)) baked[0, is_coded, drop = FALSE], contrasts = engine_contrasts(engine, baked),
    terms = I(colnames(x)), sources = I(attr(x, "sources")), x = x, y = y,
    sample = sample, scores = engine_scores(engine, sample),
    baked_rows = baked_by_r(workflow, recipe$rows, baked)
  )
}

# The first raw rows as R bakes them now, against which the imported steps are checked.
baked_by_r <- function(workflow, rows, like) {
  blueprint <- workflows::extract_mold(workflow)$blueprint
  if (NROW(rows) == 0 || !inherits(blueprint, "recipe_blueprint")) return(NULL)
  recipe <- blueprint$recipe
  omits <- vapply(recipe$steps, inherits, NA, "step_naomit")
  recipe$steps <- recipe$steps[!omits]
  used <- utils::head(which(!any(omits) | stats::complete.cases(rows)), checked_rows)
  if (length(used) == 0) return(NULL)
  baked <- suppressWarnings(recipes::bake(recipe, rows[used, ]))[names(like)]
  for (column in names(Filter(is.factor, like))) {
    baked[[column]] <- like[[column]][1][rep(1, nrow(baked))] |> replace(TRUE, as.character(baked[[column]]))
  }
  list(rows = I(used), x = engine_matrix(workflows::extract_fit_engine(workflow), baked))
}

# Solve the workflow's own problem again: once for each seed as it was solved, and once tightly.
# `assumed` stands in for lost arguments.
solve_again <- function(path, assumed, seeds, liblinear_epsilon, kernlab_tolerance) {
  workflow <- read_fit(path)
  engine <- workflows::extract_fit_engine(workflow)
  arguments <- c(Filter(Negate(is_lost), engine_arguments(workflow)), assumed)
  x <- engine_matrix(engine, training_columns(workflow))
  y <- training_outcome(workflow)
  complete <- stats::complete.cases(x, y)
  x <- x[complete, , drop = FALSE]
  y <- y[complete]
  if (isS4(engine)) {
    solver <- kernlab::ksvm
    arguments[c("kernel", "kpar", "C", "prob.model")] <- list(engine@kernelf, NULL, engine@param$C, FALSE)
    arguments$scaled <- if (is.list(engine@scaling)) engine@scaling$scaled else FALSE
    arguments$epsilon <- engine@param$epsilon
    tight <- list(tol = kernlab_tolerance)
  } else {
    solver <- LiblineaR::LiblineaR
    arguments[c("type", "bias")] <- list(engine$Type, engine$Bias)
    # The primal solvers have the same optimum, and no cap on their passes.
    tight <- list(epsilon = liblinear_epsilon, type = switch(as.character(engine$Type), "1" = 2, "12" = 11, engine$Type))
  }
  scores <- function(seed, changes = list(), columns = seq_len(ncol(x))) {
    set.seed(seed)
    x <- x[, columns, drop = FALSE]
    arguments[names(changes)] <- changes
    engine_scores(do.call(solver, c(list(x, y), Filter(Negate(is.null), arguments))), x)
  }
  shuffles <- !isS4(engine) && !engine$Type %in% c(2, 11)
  list(
    usual = lapply(seq_len(if (shuffles) seeds else 1), scores),
    tight = scores(1, tight),
    without_zeros = if (!isS4(engine) && all(x[, ncol(x)] == 0)) scores(1, tight, colSums(x != 0) > 0)
  )
}

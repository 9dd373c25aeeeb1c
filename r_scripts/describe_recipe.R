# Describe a workflow's trained recipe or formula as plain values, for describe_workflow.R.
# A step is a list: name, id, skip, options, selectors, columns, statistics, and the numbers that it learned.

column_kind <- function(x) {
  if (is.factor(x) || is.character(x)) return("nominal")
  if (is.numeric(x) || is.logical(x)) typeof(x) else "other"
}

step_name <- function(step) sub("^step_", "", class(step)[1])

# A selector as a tree, or NULL where it needs R to evaluate it.
selector_tree <- function(code) {
  if (rlang::is_quosure(code)) code <- rlang::quo_squash(code)
  if (is.symbol(code) || rlang::is_string(code)) return(list(kind = "name", text = as.character(code)))
  if (!rlang::is_call_simple(code)) return(NULL)
  kind <- rlang::call_name(code)
  arguments <- unname(as.list(code)[-1])
  if (kind == "(") return(selector_tree(arguments[[1]]))
  if (kind == "-" && length(arguments) == 2) return(NULL)
  operator <- c("-" = "minus", "!" = "not", "&" = "and", "|" = "or", c = "or")[kind]
  if (!is.na(operator)) {
    parts <- lapply(arguments, selector_tree)
    return(if (!any(vapply(parts, is.null, NA))) list(kind = unname(operator), parts = parts))
  }
  if (length(arguments) == 0) return(list(kind = kind))
  if (length(arguments) == 1 && rlang::is_string(arguments[[1]])) list(kind = kind, text = arguments[[1]])
}

level_rules <- function(step, before) {
  lapply(names(step$objects), function(column) {
    found <- step$objects[[column]]
    if (!is.list(found)) return(list(column = column, levels = I(c(found, step$new_level)), ordered = is.ordered(before[[column]])))
    if (found$collapse) list(column = column, levels = I(c(found$keep, found$other)), ordered = FALSE)
  })
}

# Bake one row for each level, which gives the names and contrasts whatever the step's options were.
dummy_codings <- function(step, before) {
  lapply(names(step$levels), function(column) {
    levels <- attr(step$levels[[column]], "values")
    step$levels <- step$levels[column]
    step$keep_original_cols <- FALSE
    step$sparse <- "no"
    rows <- tibble::tibble(!!column := factor(levels, levels, ordered = is.ordered(before[[column]])))
    coding(column, levels, as.matrix(recipes::bake(step, rows)))
  })
}

coding <- function(column, levels, values) {
  skipped <- length(levels) - ncol(values)
  plain <- skipped >= 0 && all(values == (row(values) == col(values) + skipped))
  list(column = column, levels = I(levels), columns = I(colnames(values)), contrasts = if (!plain) values)
}

product_factors <- function(terms) {
  uses <- attr(terms, "factors")
  variables <- vapply(as.list(attr(terms, "variables"))[-1], rlang::as_label, "")
  lapply(which(colSums(uses > 0) > 1), function(term) I(variables[uses[, term] > 0])) |> unname()
}

learned_numbers <- function(step, before, after) {
  made <- I(setdiff(names(after), names(before)))
  by_name <- function(values) list(columns = I(as.character(names(values))), values = I(as.numeric(unlist(values))))
  switch(step_name(step),
    normalize = c(by_name(step$means), list(scale = I(unname(step$sds)))),
    center = , impute_mean = by_name(step$means),
    scale = by_name(step$sds),
    impute_median = by_name(step$medians),
    BoxCox = , YeoJohnson = by_name(step$lambdas),
    range = list(columns = I(colnames(step$ranges)), low = I(unname(step$ranges[1, ])), high = I(unname(step$ranges[2, ]))),
    log = , sqrt = , naomit = list(columns = I(as.character(step$columns))),
    zv = , nzv = , corr = , rm = list(columns = I(as.character(step$removals))),
    novel = , unknown = , other = list(rules = Filter(length, level_rules(step, before))),
    impute_mode = list(rules = lapply(names(step$modes), function(column) {
      mode <- as.character(step$modes[[column]])
      list(column = column, levels = I(union(levels(before[[column]]), mode)), ordered = is.ordered(before[[column]]), mode = mode)
    })),
    dummy = list(codings = dummy_codings(step, before)),
    poly = list(parts = lapply(names(step$objects), function(column) {
      coefs <- attr(step$objects[[column]], "coefs")
      list(column = column, shifts = if (length(coefs)) I(coefs$alpha), squares = coefs$norm2)
    })),
    interact = list(names = made, factors = do.call(c, lapply(unname(step$objects), product_factors))),
    pca = if (length(made) > 0) list(
      columns = I(rownames(step$res$rotation)), names = made, variances = I(step$res$sdev^2),
      rotation = step$res$rotation[, seq_along(made), drop = FALSE],
      shifted = !isFALSE(step$res$center) || !isFALSE(step$res$scale)
    )
  )
}

chosen_columns <- function(step, before, roles) {
  info <- summary(recipes::recipe(before))
  info$role <- ifelse(info$variable %in% names(roles), roles[info$variable], "predictor")
  # A selector may name a variable of the session that fitted the model, which is gone.
  tryCatch(I(unname(recipes::recipes_eval_select(step$terms, before, info))), error = function(condition) NULL)
}

# The raw columns without rows. Text has the levels that it got in the locale where the recipe was trained.
raw_columns <- function(recipe) {
  columns <- recipe$ptype
  for (name in names(recipe$orig_lvls)) {
    levels <- recipe$orig_lvls[[name]]$values
    if (is.character(columns[[name]]) && !anyNA(levels)) columns[[name]] <- factor(character(), levels)
  }
  columns
}

describe_steps <- function(recipe, roles) {
  before <- raw_columns(recipe)[NA_integer_, ]
  lapply(recipe$steps, function(step) {
    # One row of missing values shows which columns each step is given, and their levels.
    probe <- before
    probe[vapply(probe, is.numeric, NA)] <- lapply(Filter(is.numeric, probe), function(x) vctrs::vec_cast(1L, x))
    after <- if (step_name(step) == "naomit") before else suppressWarnings(recipes::bake(step, probe))
    options <- c(unclass(step), step$options["raw"])
    described <- list(
      name = step_name(step), id = step$id, skip = isTRUE(step$skip),
      options = lapply(Filter(function(value) is.atomic(value) && length(value) %in% 1:2 && !anyNA(value), options), unname),
      selectors = if (step_name(step) != "interact") unname(lapply(step$terms, selector_tree)),
      chosen = if (step_name(step) != "interact") chosen_columns(step, before, roles),
      statistics = dplyr::select(recipes::tidy(step), -"id"),
      learned = learned_numbers(step, before, after)
    )
    before <<- after
    described
  })
}

describe_recipe <- function(workflow) {
  recipe <- workflows::extract_recipe(workflow)
  if (is.null(recipe$ptype)) stop("the recipe comes from a recipes older than 1.1; fit it again with a later one")
  info <- recipe$var_info
  roles <- vapply(split(info$role, factor(info$variable, unique(info$variable))), function(own) {
    c(intersect(c("outcome", "predictor"), own), stats::na.omit(own), "none")[1]
  }, "")
  list(
    kinds = lapply(recipe$ptype[names(roles)], column_kind),
    roles = as.list(roles[roles != "predictor"]),
    factors = Filter(is.factor, as.list(raw_columns(recipe))),
    steps = describe_steps(recipe, roles),
    rows = workflows::extract_preprocessor(workflow)$template,
    n_rows = recipe$tr_info$nrows
  )
}

# A formula may hold columns, log() and sqrt() of columns used nowhere else, and products of numbers.
describe_formula <- function(mold) {
  columns <- mold$blueprint$ptypes$predictors
  terms <- mold$blueprint$terms$predictors
  variables <- as.list(attr(terms, "variables"))[-1]
  products <- if (length(attr(terms, "factors")) > 0) product_factors(terms)
  rows <- mold$predictors
  steps <- renamed <- list()
  for (code in Filter(is.call, variables)) {
    label <- deparse1(code)
    column <- all.vars(code)
    alone <- sum(unlist(lapply(variables, all.vars)) %in% column) == 1 && !label %in% unlist(products)
    if (!rlang::is_call(code, c("log", "sqrt"), n = 1) || !is.symbol(code[[2]]) || !alone) return(list(refused_terms = I(label)))
    steps <- c(steps, list(list(name = rlang::call_name(code), learned = list(columns = I(column)))))
    renamed[[label]] <- column
    rows[[column]] <- if (rlang::is_call(code, "log")) exp(rows[[label]]) else rows[[label]]^2
  }
  for (factors in products) {
    if (!all(vapply(columns[factors], is.numeric, NA))) return(list(refused_terms = I(paste(factors, collapse = ":"))))
  }
  if (length(products) > 0) {
    learned <- list(names = I(vapply(products, paste, "", collapse = ":")), factors = products)
    steps <- c(steps, list(list(name = "interact", options = list(sep = ":"), learned = learned)))
  }
  for (column in setdiff(names(columns), names(rows))) {
    written <- deparse1(as.symbol(column), backtick = TRUE)
    if (is.logical(columns[[column]])) {
      rows[[column]] <- rows[[paste0(written, "TRUE")]] == 1
    } else if (written %in% names(rows)) {
      renamed[[written]] <- column
      rows[[column]] <- rows[[written]]
    }
  }
  outcome <- mold$outcomes
  list(
    kinds = lapply(c(columns, outcome), column_kind),
    roles = stats::setNames(list("outcome"), names(outcome)),
    factors = lapply(Filter(is.factor, c(columns, outcome)), `[`, 0),
    steps = steps,
    renamed = renamed,
    rows = if (all(names(columns) %in% names(rows))) vctrs::vec_cbind(rows[names(columns)], outcome),
    n_rows = nrow(outcome)
  )
}

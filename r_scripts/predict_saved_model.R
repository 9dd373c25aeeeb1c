# Predict in R with a model that svmstat's save() wrote. It needs only jsonlite.
#
#   Rscript predict_saved_model.R model.json new.csv > predictions.csv
#
# or
#
#   source("predict_saved_model.R")
#   fit <- read_svmstat("model.json")
#   predict(fit, new_data)                    # type = "class", "numeric", "prob" or "decision"
#
# It handles every model and every step but those for text. It does not check the file's checksum.

# Reading ----

as_numbers <- function(values) as.numeric(unlist(lapply(values, as.numeric))) # "NaN" and "Infinity" are text

number_fields <- c("center", "scale", "parameters", "values", "shifts", "norms", "intercepts")

as_dense <- function(value) {
  shape <- unlist(value$shape)
  numbers <- as_numbers(value$values)
  if (value$type == "dense") {
    if (length(numbers) != prod(shape)) stop("The model file is damaged: a matrix has the wrong size.")
    return(matrix(numbers, shape[1], shape[2], byrow = TRUE))
  }
  dense <- matrix(0, shape[1], shape[2])
  dense[cbind(rep(seq_len(shape[1]), diff(unlist(value$row_starts))), unlist(value$columns) + 1)] <- numbers
  dense
}

from_json <- function(value, field = "") {
  if (!is.list(value) || field == "roles") return(value)
  if (is.null(names(value))) return(if (field %in% number_fields) as_numbers(value) else lapply(value, from_json))
  if (!is.null(value[["number"]])) return(as.numeric(value[["number"]]))
  if (!is.null(value[["shape"]])) as_dense(value) else Map(from_json, value, names(value))
}

read_svmstat <- function(path) {
  file <- jsonlite::read_json(path, simplifyVector = FALSE)
  if (!is.list(file) || !identical(file[["format"]], "svmstat model")) stop('"', path, '" is not a svmstat model file.')
  if (file$version != 2) {
    remedy <- if (file$version > 2) "Use the script of the svmstat that wrote it." else {
      'Convert it in Python: sv.save(sv.load("old.json"), "new.json").'
    }
    stop('"', path, '" has format version ', file$version, ", and this script reads version 2. ", remedy)
  }
  fit <- file$fit
  for (at in seq_along(fit$prediction$transforms)) {
    if (!fit$prediction$transforms[[at]]$type %in% names(transforms)) {
      name <- fit$provenance$steps[[at]]$name
      stop("This script cannot apply step_", name, "(). Predict with svmstat, in Python or at the command line.")
    }
  }
  structure(from_json(fit$prediction), class = "svmstat_fit")
}

# Steps ----
# Each takes a transform and a list of columns, and returns the new list.

each_column <- function(transform, data, f) {
  columns <- unlist(transform$columns)
  data[columns] <- Map(f, data[columns], seq_along(columns))
  data
}

add_columns <- function(data, names, values) {
  data[unlist(names)] <- lapply(seq_along(names), function(j) values[, j])
  data
}

as_matrix <- function(data, columns) do.call(cbind, unname(data[unlist(columns)]))

# A power within 0.001 of zero means the log.
power_of_log <- function(logs, power) ifelse(rep_len(abs(power) < 0.001, length(logs)), logs, expm1(power * logs) / power)

log_of_inverse <- function(x, power) ifelse(rep_len(abs(power) < 0.001, length(x)), x, log1p(pmax(power * x, -1)) / power)

warn_unseen <- function(column, unseen) {
  if (length(unseen) > 0) warning('"', column, '" has unseen levels, which count as missing: ', toString(unique(unseen)))
}

transforms <- list(
  identity = function(transform, data) data,
  # Columns are looked up by name, so those that a step removes can stay.
  drop = function(transform, data) data,
  rescale = function(transform, data) each_column(transform, data, function(x, j) {
    x <- (x - transform$center[j]) / transform$scale[j]
    if (is.null(transform$clip)) x else pmin(pmax(x, transform$clip[[1]]), transform$clip[[2]])
  }),
  fill = function(transform, data) each_column(transform, data, function(x, j) replace(x, is.na(x), transform$values[j])),
  elementwise = function(transform, data) each_column(transform, data, function(x, j) {
    parameter <- transform$parameters[j]
    positive <- function(x) replace(x, x <= 0, NA)
    switch(transform[["function"]],
      log = log(positive(x + transform$offset), parameter),
      signed_log = sign(x) * log(pmax(abs(x), 1), parameter),
      sqrt = sqrt(replace(x, x < 0, NA)),
      box_cox = power_of_log(log(positive(x)), parameter),
      yeo_johnson = sign(x) * power_of_log(log1p(abs(x)), ifelse(x < 0, 2 - parameter, parameter)),
      stop("This script cannot apply the function ", transform[["function"]], ".")
    )
  }),
  relevel = function(transform, data) {
    for (rule in transform$rules) {
      x <- data[[rule$column]]
      unseen <- rule$closed & !is.na(x) & !x %in% unlist(rule$levels)
      if (is.null(rule$unseen)) warn_unseen(rule$column, x[unseen])
      x[is.na(x)] <- c(rule$missing, NA)[1]
      x[unseen] <- c(rule$unseen, NA)[1]
      data[[rule$column]] <- x
    }
    data
  },
  encode = function(transform, data) {
    logical <- unlist(transform$complement)
    if (length(logical) > 0) data[[logical[2]]] <- 1 - data[[logical[1]]]
    for (part in transform$parts) {
      x <- data[[part[["column"]]]]
      level <- match(x, unlist(part$levels))
      warn_unseen(part[["column"]], x[is.na(level) & !is.na(x)])
      coded <- utils::tail(seq_along(part$levels), length(part$columns))
      values <- if (is.null(part$contrasts)) 1 * outer(level, coded, "==") else part$contrasts[level, , drop = FALSE]
      data <- add_columns(data, part$columns, values)
    }
    data
  },
  product = function(transform, data) {
    data[unlist(transform$names)] <- lapply(transform$factors, function(factors) Reduce(`*`, data[unlist(factors)]))
    data
  },
  polynomial = function(transform, data) {
    for (part in transform$parts) {
      x <- data[[part$column]]
      norms <- part$norms
      previous <- 0
      current <- if (is.null(norms)) 1 else 1 / norms[1]
      for (k in seq_along(part$names)) {
        following <- if (is.null(norms)) x * current else ((x - part$shifts[k]) * current - norms[k] * previous) / norms[k + 1]
        previous <- current
        data[[part$names[[k]]]] <- current <- following
      }
    }
    data
  },
  project = function(transform, data) {
    add_columns(data, transform$names, as_matrix(data, transform$columns) %*% transform$rotation)
  }
)

# svmstat matches levels by the text that Python gives them.
level_text <- function(x) {
  if (is.logical(x)) return(c("False", "True")[x + 1])
  if (is.numeric(x)) replace(sprintf("%.15g", x), is.na(x), NA) else as.character(x)
}

bake <- function(fit, new_data) {
  data <- Map(function(name, kind) {
    if (name %in% names(fit$roles)) return(rep(NA, nrow(new_data))) # the outcome, ids and weights
    x <- new_data[[name]]
    if (is.null(x)) stop('The data have no column "', name, '".')
    if (kind == "nominal") return(level_text(x))
    if (kind != "other" && !is.numeric(x) && !is.logical(x)) stop('"', name, '" must hold numbers.')
    if (kind == "other") x else as.numeric(x)
  }, unlist(fit$columns), fit$kinds)
  for (transform in fit$transforms) data <- transforms[[transform$type]](transform, data)
  data
}

in_own_units <- function(fit, y) {
  outcome <- names(which(unlist(fit$roles) == "outcome"))
  for (transform in rev(fit$transforms)) {
    j <- match(outcome, unlist(transform[["columns"]]))
    if (is.na(j)) next
    if (transform$type == "rescale") y <- y * transform$scale[j] + transform$center[j]
    if (transform$type != "elementwise") next
    parameter <- transform$parameters[j]
    y <- switch(transform[["function"]],
      log = parameter^y - transform$offset,
      signed_log = sign(y) * parameter^abs(y),
      sqrt = pmax(y, 0)^2,
      box_cox = exp(log_of_inverse(y, parameter)),
      yeo_johnson = sign(y) * expm1(log_of_inverse(abs(y), ifelse(y < 0, 2 - parameter, parameter)))
    )
  }
  y
}

# The model ----

kernel_values <- function(kernel, x, vectors) {
  if (kernel$name == "rbf") {
    middle <- colMeans(vectors) # distances measured from here lose no digits
    x <- sweep(x, 2, middle)
    vectors <- sweep(vectors, 2, middle)
    return(exp(-kernel$scale * (outer(rowSums(x^2), rowSums(vectors^2), "+") - 2 * tcrossprod(x, vectors))))
  }
  argument <- kernel$scale * tcrossprod(x, vectors) + kernel$offset
  switch(kernel$name, poly = argument^kernel$degree, sigmoid = tanh(argument), stop("Unknown kernel: ", kernel$name))
}

decision_values <- function(scorer, x) {
  if (scorer$type == "linear") return(sweep(tcrossprod(x, scorer$weights), 2, scorer$intercepts, "+"))
  x <- scale(x, scorer$center, scorer$scale)
  values <- matrix(0, nrow(x), length(scorer$intercepts))
  for (rows in split(seq_len(nrow(x)), (seq_len(nrow(x)) - 1) %/% 1000)) {
    values[rows, ] <- kernel_values(scorer$kernel, x[rows, , drop = FALSE], scorer$vectors) %*% scorer$duals
  }
  sweep(values, 2, scorer$intercepts, "+")
}

probabilities <- function(calibration, decision) {
  logits <- sweep(decision %*% calibration$slopes, 2, calibration$intercepts, "+")
  odds <- exp(logits - logits[cbind(seq_len(nrow(logits)), max.col(logits, "first"))])
  odds / rowSums(odds)
}

class_numbers <- function(task, decision) {
  k <- length(task$classes)
  if (!is.null(task$calibration)) return(max.col(probabilities(task$calibration, decision), "first"))
  if (task$multiclass == "binary") return(ifelse(decision[, 1] > 0, task$event + 1, 2 - task$event))
  if (task$multiclass == "rest") return(max.col(decision, "first"))
  pairs <- utils::combn(k, 2)
  max.col((decision > 0) %*% diag(k)[pairs[1, ], ] + (decision <= 0) %*% diag(k)[pairs[2, ], ], "first")
}

# One row for each row of new_data, with svmstat's column names. A missing predictor gives a missing prediction.
predict.svmstat_fit <- function(object, new_data, type = NULL, ...) {
  task <- object$task
  classes <- vapply(task$classes, level_text, "")
  type <- match.arg(type, switch(task$type, classification = c("class", "prob", "decision"), regression = "numeric",
    stop("This script cannot predict for ", task$type, ".")))
  x <- as_matrix(bake(object, new_data), object$terms)
  if (any(is.infinite(x))) stop("The data hold infinity. Correct those cells or make them missing.")
  decision <- decision_values(object$scorer, x)
  decision[!stats::complete.cases(x), ] <- NA
  named <- function(values, names) stats::setNames(as.data.frame(values), names)
  switch(type,
    numeric = data.frame(pred = in_own_units(object, decision[, 1])),
    class = data.frame(pred_class = factor(classes[class_numbers(task, decision)], classes)),
    prob = {
      if (is.null(task$calibration)) stop("An SVM has no probabilities until svmstat's calibrate() learns them.")
      named(probabilities(task$calibration, decision), paste0("pred_", classes))
    },
    decision = named(decision, if (task$multiclass == "binary") "decision" else {
      paste0("decision_", if (task$multiclass == "pairs") utils::combn(classes, 2, paste, collapse = "_vs_") else classes)
    })
  )
}

# The command ----

# Categories are read as text, so that a level such as 007 keeps its spelling.
read_new_data <- function(fit, path) {
  data <- utils::read.csv(path, check.names = FALSE, colClasses = "character", na.strings = c("NA", ""), encoding = "UTF-8")
  numeric <- names(data) %in% unlist(fit$columns)[unlist(fit$kinds) != "nominal"]
  data[numeric] <- lapply(data[numeric], utils::type.convert, as.is = TRUE)
  data
}

if (sys.nframe() == 0) {
  paths <- commandArgs(trailingOnly = TRUE)
  if (length(paths) != 2) stop("Usage: Rscript predict_saved_model.R model.json new.csv")
  fit <- read_svmstat(paths[1])
  predictions <- predict(fit, read_new_data(fit, paths[2]))
  if (is.factor(predictions[[1]])) { # a spreadsheet would run a label that starts like a formula
    labels <- levels(predictions[[1]])
    risky <- grepl("^[=+@\t\r-]", labels) & is.na(suppressWarnings(as.numeric(labels)))
    levels(predictions[[1]]) <- paste0(ifelse(risky, "'", ""), labels)
  }
  utils::write.csv(predictions, row.names = FALSE)
}

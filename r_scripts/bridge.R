# R's end of the bridge: answer one request from svmstat/r/worker.py with plain values or an error message.

scripts <- new.env()

start <- function(libraries) {
  # Embedded R on Windows ignores --no-restore, and what it finds in .RData could hide R's own functions.
  rm(list = ls(globalenv(), all.names = TRUE), envir = globalenv())
  .libPaths(c(libraries, .libPaths()))
}

# Each script is read once, into an environment of its own.
script_environment <- function(path) {
  if (is.null(scripts[[path]])) {
    home <- new.env(parent = globalenv())
    source(path, local = home, chdir = TRUE, encoding = "UTF-8")
    scripts[[path]] <- home
  }
  scripts[[path]]
}

# Keep only the types and attributes that Python has a value for.
plain <- function(value) {
  if (is.null(value)) return(NULL)
  if (inherits(value, c("Date", "POSIXt"))) value <- format(value)
  if (isS4(value) && is.array(value)) value <- value@.Data
  if (!typeof(value) %in% c("logical", "integer", "double", "character", "list")) {
    stop("a result of type ", typeof(value), " cannot be sent to Python; return vectors, lists or data frames")
  }
  kept <- attributes(value)[intersect(c("dim", "names", "levels"), names(attributes(value)))]
  kind <- intersect(c("data.frame", "ordered", "factor", "AsIs"), class(value))
  if (length(kind) > 0) kept$class <- kind
  attributes(value) <- NULL
  if (is.list(value)) value <- lapply(value, plain)
  if (is.character(value)) value <- enc2utf8(value)
  attributes(value) <- lapply(kept, plain)
  value
}

answer <- function(request) {
  if (is.null(request$script)) {
    home <- list2env(request$arguments, parent = globalenv())
    return(eval(parse(text = request$code, keep.source = FALSE, encoding = "UTF-8"), home))
  }
  do.call(get(request$name, script_environment(request$script), mode = "function"), request$arguments)
}

serve <- function(request) {
  tryCatch(
    list(value = plain(suppressPackageStartupMessages(answer(request)))),
    error = function(condition) list(error = enc2utf8(conditionMessage(condition)))
  )
}

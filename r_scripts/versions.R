# Report R's folders, its version and those of the named packages, without loading them.

versions <- function(packages) {
  installed <- function(package) {
    tryCatch(as.character(utils::packageVersion(package)), error = function(condition) NA_character_)
  }
  list(
    home = R.home(),
    libraries = I(.libPaths()),
    versions = c(list(R = as.character(getRversion())), sapply(packages, installed, simplify = FALSE))
  )
}

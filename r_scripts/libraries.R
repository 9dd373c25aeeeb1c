# Run the user's profile as R does at start-up, and list the libraries that it leaves, for svmstat/r/own.py.

local({
  listing <- Sys.getenv("SVMSTAT_LISTING")
  # Written as R exits, so that a profile which fails or quits still counts up to that point.
  reg.finalizer(baseenv(), onexit = TRUE, function(ignored) {
    writeLines(enc2utf8(.libPaths()), listing, useBytes = TRUE)
  })
  # --no-init-file empties R_PROFILE_USER, though .Renviron may then set it.
  named <- Sys.getenv(c("R_PROFILE_USER", "SVMSTAT_PROFILE"))
  profiles <- if (any(nzchar(named))) named[nzchar(named)][1] else c(".Rprofile", "~/.Rprofile")
  if (any(file.exists(profiles))) source(profiles[file.exists(profiles)][1])
  if (is.function(globalenv()$.First)) globalenv()$.First()
  invisible()
}, envir = new.env(parent = baseenv()))

# Write the R files that tests/tables/reading/test_formats.py reads. Run from the repository root:
#   Rscript tests/tables/reading/saved/record_r_files.R
# The committed files come from R 4.5.3 and tibble 3.

folder <- "tests/tables/reading/saved"
visits <- tibble::tibble(
  dose = factor(c("low", "high", NA, "low"), levels = c("low", "medium", "high"), ordered = TRUE),
  site = factor(c("Zürich", "None", "Zürich", "NA"), levels = c("Zürich", "None", "NA")),
  count = c(1L, NA, 3L, 4L),
  age = 31:34,
  weight = c(60.5, 70.25, NA, 80),
  cured = c(TRUE, NA, FALSE, TRUE),
  note = c("a", NA, "é", ""),
  day = as.Date("2020-01-01") + c(0, 1, NA, 3)
)
cars <- head(datasets::mtcars[c("mpg", "wt")], 3)
seed <- 1

saveRDS(visits, file.path(folder, "visits.rds"))
saveRDS(1:3, file.path(folder, "vector.rds"))
save(visits, cars, seed, file = file.path(folder, "study.rda"))

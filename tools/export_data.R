# Write the files in data/ from the R packages that publish them. Run from the repository root:
#   Rscript tools/export_data.R

write_data <- function(table, name, quote = FALSE) {
  write.csv(table, file.path("data", name), quote = quote, na = "", row.names = FALSE, fileEncoding = "UTF-8")
}

biopsy <- MASS::biopsy
biopsy$class <- as.integer(biopsy$class == "malignant")
names(biopsy) <- c(
  "Sample code number", "Clump Thickness", "Uniformity of Cell Size", "Uniformity of Cell Shape",
  "Marginal Adhesion", "Single Epithelial Cell Size", "Bare Nuclei", "Bland Chromatin",
  "Normal Nucleoli", "Mitoses", "Class"
)
write_data(biopsy, "breast-cancer.csv")

write_data(datasets::iris, "iris.csv")
write_data(modeldata::penguins, "penguins.csv")
write_data(modeldata::concrete, "concrete.csv")

# Columns 17 to 20 are the central pixel: green, red and two near-infrared bands.
# The last of them is the one furthest from red, where vegetation stands out most.
data("Satellite", package = "mlbench")
write_data(
  with(Satellite, data.frame(green = x.17, red = x.18, nir = x.20, class = classes)),
  "landsat.csv"
)

data("small_fine_foods", package = "modeldata")
short <- training_data[nchar(training_data$review) <= 300, c("review", "score")]
short$review <- stringr::str_squish(gsub("<br */?>", " ", short$review))
write_data(short, "food-reviews.csv", quote = 1)

# Simulated training areas: three squares for each class, on a grid in the open sea at 0 N, 0 E.
covers <- c("rice", "maize", "trees", "built-up", "water")
square <- function(class_id, copy) {
  corners <- cbind(2 * class_id + c(0, 1, 1, 0, 0), 2 * copy + c(0, 0, 1, 1, 0)) / 1000
  cover <- covers[class_id + 1]
  list(
    type = "Feature",
    properties = list(Cl_Id = class_id, cover = cover, ml_label = as.integer(cover == "maize")),
    geometry = list(type = "Polygon", coordinates = list(corners))
  )
}
areas <- expand.grid(copy = 0:2, class_id = 0:4)
features <- vapply(Map(square, areas$class_id, areas$copy), jsonlite::toJSON, "", auto_unbox = TRUE)
writeLines(
  c(
    '{"type":"FeatureCollection","name":"Simulated training areas; they map no real place","features":[',
    paste(features, collapse = ",\n"),
    "]}"
  ),
  "data/training-areas.geojson"
)

# Record janitor's answers for tests/tables/test_names.py. Run from the repository root:
#   Rscript tests/tables/recorded/record_clean_names.R

typed <- c(
  "Cl.thickness", "HTTPServer", "userID", "pH", "% done", "# items", "cost ($)", "don't", "2nd try",
  "x1y2", "Area2D", "Größe", "µg", "μg/L", "", " ", "___", "Sepal.Length", "Cl_Id", "a  b", "a\tb",
  "two\nlines", "say \"hi\"", "it’s", "if", "NA", "TRUE", "function", "1", "1.5", "-1", ".5x", "_1",
  "cost $10-$20", "area m²", "temp °C", "price €", "£ spent", "½ cup", "± error", "brand®", "© year",
  "Straße", "ÉCOLE élève", "Ångström", "smørrebrød", "Łódź", "Æther", "œuvre", "İstanbul ılık", "Þór",
  "e\u0301cole", "no\u00a0break", "ＦＵＬＬ１", "ﬁne", "a—b", "a/b", "a+b", "x[1]", "<script>", "`tick`",
  "возраст", "Жёлтый Цвет", "площадь", "объём", "язык", "їжа", "α", "β1", "ΔT", "θ φ χ ψ ω", "λ max",
  "ηλικία", "βάρος", "身高", "体重 (kg)", "ok 😀"
)
set.seed(1)
alphabet <- c(rep(c("a", "b", "A", "B"), 3), "1", "2", "_", ".", " ", "-", "%", "#", "'", "é", "É", "(")
random <- replicate(400, paste(sample(alphabet, sample(8, 1), replace = TRUE), collapse = ""))
repeated <- list(c("a", "A", "a_2"), c("a", "a", "a"), c("", "", "x"), c("a_2", "a", "a", "a_2", "a_2_2"))

clean <- function(names) suppressWarnings(janitor::make_clean_names(names))
singles <- unique(c(typed, random))
jsonlite::write_json(
  list(
    versions = list(R = format(getRversion()), janitor = format(packageVersion("janitor"))),
    alone = list(names = singles, cleaned = vapply(singles, clean, "", USE.NAMES = FALSE)),
    together = lapply(repeated, function(names) list(names = names, cleaned = clean(names)))
  ),
  "tests/tables/recorded/clean_names.json",
  auto_unbox = TRUE, pretty = TRUE
)

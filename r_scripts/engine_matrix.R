# The numbers that an engine sees. kernlab codes any factors and logicals itself, by the terms that it keeps.
# The attribute "sources" names the baked column that each comes from.
engine_matrix <- function(engine, baked) {
  if (!isS4(engine) || is.null(engine@terms)) return(structure(as.matrix(baked), sources = names(baked)))
  terms <- stats::delete.response(engine@terms)
  x <- stats::model.matrix(terms, stats::model.frame(terms, baked, na.action = stats::na.pass))
  sources <- names(baked)[attr(x, "assign")]
  colnames(x) <- ifelse(vapply(baked[sources], is.numeric, NA), sources, colnames(x))
  structure(x, sources = sources)
}

"""plotnine pictures of fits and results."""

"""Reading a fit that was made in R."""

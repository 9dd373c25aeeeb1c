"""Explaining why a fit differs from one that was made in R."""

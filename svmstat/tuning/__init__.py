"""Choosing parameters and comparing workflows on resamples."""

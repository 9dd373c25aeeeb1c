"""Fitting workflows on resamples, and choosing their parameters."""

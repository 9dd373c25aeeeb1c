"""Measures of how well a model predicts, with the names and values of yardstick."""

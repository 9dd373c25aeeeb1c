"""A recipe and a model together, before and after fitting."""

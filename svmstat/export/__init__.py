"""Taking a fit elsewhere: model files and SQL."""

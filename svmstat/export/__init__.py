"""Taking a fit elsewhere: model files, SQL and scikit-learn."""

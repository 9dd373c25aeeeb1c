"""Writing a fit as a tidymodels script."""

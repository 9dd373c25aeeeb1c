"""Live R: finding or installing it, writing tidymodels scripts, and checking results against it."""

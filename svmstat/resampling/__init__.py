"""Training and test splits, folds and bootstrap samples, with the rows that rsample picks."""

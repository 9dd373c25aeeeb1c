"""Model specifications, and fitting them to baked data."""

"""The model file: JSON with a schema of its own."""

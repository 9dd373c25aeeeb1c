"""Recipes: steps that learn from training data, and the transforms that they leave behind."""

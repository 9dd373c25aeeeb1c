"""Scoring a linear fit inside a database."""

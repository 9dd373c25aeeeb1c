"""Engines for problems with no kernel."""

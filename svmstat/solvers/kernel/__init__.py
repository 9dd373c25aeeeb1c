"""Kernels, and the engines for their problems."""

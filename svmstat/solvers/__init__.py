"""Engines that solve one SVM problem on plain arrays.

Notation: X is the n x p matrix, w the weights, b the intercept, theta = (w, b), f the scores, C the cost,
K the kernel matrix, and beta the signed dual weights, so that w = X'beta or f = K beta + b.
"""

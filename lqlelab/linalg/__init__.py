"""Eigen-solvers, principal components and the sparse factorisation."""

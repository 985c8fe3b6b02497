"""A sparse LU and Cholesky factorisation: ordering, symbolic factor, numeric factor, solve."""

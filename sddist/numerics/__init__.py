"""Arrays in, results out: sums over rows, Newton's method, cross-validation, Algorithm 1."""

"""Runs random kernels on every target and compares them with NumPy. See docs/testing.md."""

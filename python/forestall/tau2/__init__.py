"""Runs τ²-bench with and without gates. Its interface is `python -m forestall.tau2`."""

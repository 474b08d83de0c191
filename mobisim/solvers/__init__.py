"""Optimisation on bare arrays."""

"""Optimisation on bare arrays: matching, and the timing, building and improving of routes."""

"""Readers for public delivery benchmarks, each under its own published rules."""

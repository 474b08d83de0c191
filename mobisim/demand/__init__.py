"""Requests: replayed from files or drawn from a model."""

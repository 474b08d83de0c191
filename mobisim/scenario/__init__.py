"""Scenario files, and the world that one describes."""

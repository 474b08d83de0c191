"""Figures computed from the records of a run."""

"""Policies that match taxis to requests."""

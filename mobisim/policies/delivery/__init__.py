"""Policies that accept orders and route them."""

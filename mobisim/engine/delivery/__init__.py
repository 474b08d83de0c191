"""Delivery: each vehicle has a route, which decisions rewrite until its stops are committed."""

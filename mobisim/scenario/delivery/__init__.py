"""Delivery scenarios: their keys, the area they cover and the days they describe."""

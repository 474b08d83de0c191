"""Policies that move idle vehicles. Each combines with any dispatcher."""

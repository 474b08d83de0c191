"""The simulator: a SimPy clock over array state."""

"""Road graphs, zones and travel times."""

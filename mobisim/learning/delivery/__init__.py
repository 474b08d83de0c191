"""Learning for delivery: practice days, value networks and tables, and their stored form."""

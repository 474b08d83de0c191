"""`init` and `check`: setting up a city."""

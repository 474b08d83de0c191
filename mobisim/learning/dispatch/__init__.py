"""Learning for taxi dispatch: values of places and times, and the terms tuned around them."""

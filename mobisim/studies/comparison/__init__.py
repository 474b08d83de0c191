"""`compare`: a study's design, its runs, its statistics and its folder."""

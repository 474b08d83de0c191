"""Where a study's runs are done, and how they get there."""

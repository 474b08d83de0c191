"""`train`: training jobs and their folders."""

"""What a user asks for: runs and training."""

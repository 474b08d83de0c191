"""What a user asks for: `run` here, and the other commands in a package for each job."""

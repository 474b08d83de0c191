"""Value functions, and how they are learned."""

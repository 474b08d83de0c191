"""Built-in policies, and how a policy is found by name."""

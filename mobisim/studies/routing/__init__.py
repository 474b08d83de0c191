"""`solve`: static routing problems and their solutions."""

"""Training: workers, rounds, checkpoints and stored weights, and what each problem learns."""

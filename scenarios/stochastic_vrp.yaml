# One vehicle among customers who appear at random and give up after five minutes.
# The stochastic problem of Nazari et al. (NeurIPS 2018); see docs/delivery.md.
kind: delivery
demand:
  instance: data/stochastic_vrp.txt
policy: max-reachable

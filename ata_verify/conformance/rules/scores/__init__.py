"""What the index and probability rules share: a uniform choice with probability ε, and exposed values."""

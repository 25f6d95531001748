"""Words and results as pictures."""

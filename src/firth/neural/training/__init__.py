"""The one training loop of every network."""

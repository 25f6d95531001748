"""Workers that each train a copy of the weights."""

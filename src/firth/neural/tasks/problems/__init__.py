"""One file for each kind of head."""

"""Networks that firth does not write itself, and runs through the transformers library."""

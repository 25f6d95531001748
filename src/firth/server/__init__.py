"""A local page to look at models in, and the JSON API behind it."""

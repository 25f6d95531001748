"""File formats. They trade in words, settings and arrays, never in models."""

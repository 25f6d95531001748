"""Labelled examples as users have them."""

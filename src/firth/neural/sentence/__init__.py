"""Trains the vector that a transformer gives a whole text."""

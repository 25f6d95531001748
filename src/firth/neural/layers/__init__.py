"""Pieces of networks that several methods use."""

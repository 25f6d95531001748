"""Hugging Face's folders, and its hub."""

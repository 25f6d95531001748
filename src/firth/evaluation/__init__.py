"""Benchmarks of word similarity, analogies and words in context; and the senses of a word."""

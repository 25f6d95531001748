"""Adapters from what each tool exports to plain records: a mapping with a text and its label or spans."""

"""Training GPT and BERT on plain text."""

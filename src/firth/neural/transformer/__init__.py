"""BERT and GPT: one block, two networks, and what runs them quickly."""

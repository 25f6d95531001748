"""What BERT and GPT share: the block, the model around a network, and loading and export."""

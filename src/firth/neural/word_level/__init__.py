"""What NNLM, RNNLM and ELMo share: they read whole words."""

"""What all task models share, with or without a network. Nothing here needs PyTorch."""

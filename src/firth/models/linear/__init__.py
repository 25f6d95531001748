"""Classifiers that need no PyTorch: the linear head, and the supervised models of fastText."""

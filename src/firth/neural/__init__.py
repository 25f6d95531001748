"""Models on PyTorch, which the `neural` extra installs."""

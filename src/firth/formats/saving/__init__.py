"""What makes any output safe: locks, drafts, checksums, and the rules for pickles."""

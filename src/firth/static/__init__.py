"""Methods that give each word one vector."""

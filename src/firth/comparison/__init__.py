"""Many methods and models under one protocol."""

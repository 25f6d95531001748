"""A file for each command. A function's signature and docstring are its options and its help."""

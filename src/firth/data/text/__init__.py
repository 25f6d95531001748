"""From files and strings to words and their ids."""

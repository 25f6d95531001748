"""The phrases and new words that a corpus holds. `ranking.py` has the steps."""

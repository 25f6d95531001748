"""Any model on six tasks. A problem turns examples into sequences for a backbone, and their scores into results."""

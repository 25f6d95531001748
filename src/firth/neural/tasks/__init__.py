"""Any model on six tasks. A problem turns examples into passes of a backbone, and their scores into results."""

"""Users' text and labelled examples, and the scores of results. Nothing here needs PyTorch."""

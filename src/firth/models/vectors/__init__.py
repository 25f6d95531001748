"""Static word vectors and their queries."""

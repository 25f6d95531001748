"""Stochastic gradient descent over blocks of work, for word2vec, fastText and GloVe."""

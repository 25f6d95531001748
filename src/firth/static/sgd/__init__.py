"""The kernels of word2vec and fastText, and the schedule of blocks that they share with GloVe."""

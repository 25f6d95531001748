"""Vectors trained for texts, by the inverse cloze task (Lee, Chang and Toutanova 2019).

    text = the mean of idf(word) · row(stem of the word), over its words
    cut a span of words out of each passage of a batch
    loss = -log softmax(cosine(span, each passage) / temperature)[its own passage]

The rows begin at random, so texts are alike as far as they share words. Training then draws together the words that
stand in the same passages. A word's vector is its row times its idf.

`training.py` runs this on a corpus, and `pairs.py` the same loss on a user's pairs. Both make batches for `fitting.py`.
"""

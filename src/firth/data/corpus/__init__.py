"""A corpus: text read once into flat word ids.

Text goes from `corpus` to the `reader`, whose `indexer` cuts it into batches. A `splitter` turns each batch into word
numbers with the kernels in `chunks`, and the `word_counter` counts them. The result is an `IndexedText`.

The `bulk_matcher` takes the texts that a model embeds through the same splitter.
"""

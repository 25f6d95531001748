"""Collections of documents, which are searched by their words and by their vectors. Begin at `collection.py`."""

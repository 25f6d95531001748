"""A corpus: text read once into flat word ids."""

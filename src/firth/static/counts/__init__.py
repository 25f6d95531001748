"""Co-occurrence counts, and the SVD of a sparse matrix."""

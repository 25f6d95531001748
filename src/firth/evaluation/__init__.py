"""Word similarity and analogy benchmarks."""

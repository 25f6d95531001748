"""SIMD primitives and the block runner. Nothing here knows of words."""

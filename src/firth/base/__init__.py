"""Errors, files, array types and the choices of options. Every other package uses them."""

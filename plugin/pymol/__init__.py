"""The PyMOL adapter."""

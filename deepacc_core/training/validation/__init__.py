"""Deriving the tables that validation reads, and planting errors to train and test it on."""

"""Decoy making, training and evaluation."""

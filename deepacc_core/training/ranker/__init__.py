"""Fitting the ranker."""

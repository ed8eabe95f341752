"""Plumbing that every part shares: files, limits and progress. Needs numpy alone."""

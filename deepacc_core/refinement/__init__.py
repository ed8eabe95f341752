"""Refinement guided by predicted errors. Importing this needs numpy alone, as `regions` does."""

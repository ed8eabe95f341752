"""Rebuilding a stretch of backbone: growth from both ends, all-atom search, and the choice."""

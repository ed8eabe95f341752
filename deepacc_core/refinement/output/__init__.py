"""The result as the input with the moved atoms changed: its atom table, and its file."""

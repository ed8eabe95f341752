"""The panel's figure. This package and `panel` are the only ones that need matplotlib."""

"""The stretches of a chain that are least likely to be right."""

from ..prediction.regions import unreliable_regions

__all__ = ["unreliable_regions"]

"""The stretches that `refine` rebuilds when it is given no selection."""

from ..prediction.regions import unreliable_regions

__all__ = ["unreliable_regions"]

"""DeepAccNet's own network without Rosetta features (Hiranuma et al. 2021), and its checkpoints."""

from .predictor import PublishedPredictor, load_published, random_published

__all__ = ["PublishedPredictor", "load_published", "random_published"]

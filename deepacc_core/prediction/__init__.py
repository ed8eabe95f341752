"""What a network says about a protein, and its files. Needs numpy alone."""

from .maps import Maps
from .types import ChainPrediction, InterfacePrediction, Prediction

__all__ = ["ChainPrediction", "InterfacePrediction", "Maps", "Prediction"]

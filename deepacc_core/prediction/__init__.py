"""What a network says about a protein, and its files. Needs numpy alone."""

from .maps import Maps
from .parts import ChainPrediction, InterfacePrediction
from .types import Prediction

__all__ = ["ChainPrediction", "InterfacePrediction", "Maps", "Prediction"]

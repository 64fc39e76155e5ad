"""Other ways to play any game."""

from .discrete import DiscreteActions
from .full_info import FullInfo
from .strings import Strings
from .text_interface import TextInterface

__all__ = ["DiscreteActions", "FullInfo", "Strings", "TextInterface"]

"""Other ways to play any game."""

from .chat import Chat
from .discrete import DiscreteActions
from .full_info import FullInfo
from .strings import Strings

__all__ = ["Chat", "DiscreteActions", "FullInfo", "Strings"]

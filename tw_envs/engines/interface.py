"""What an engine takes and gives."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from ..text.vocabulary import Packed, Vocabulary
from ..world.description import World
from ..world.state import State


class Command(NamedTuple):
    """What an engine plays.

    :param verb: Such as go, take, open or examine.
    :param words: What follows it, such as `("oak", "door")`.
    """

    verb: str
    words: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.verb, *self.words))


class Engine(ABC):
    """After `start` or `play`, the attributes describe the game as it now stands."""

    world: World
    state: State
    description: Packed
    trail: list[int]  # the rooms entered, in order
    stood_still = False  # true only if the latest command is known to have changed nothing

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    @abstractmethod
    def start(self, world: World) -> None: ...

    @abstractmethod
    def play(self, command: Command) -> Packed:
        """Carry out a command and return the game's reply."""

    @abstractmethod
    def inventory(self) -> Packed:
        """What the command `inventory` would answer."""

    @abstractmethod
    def save(self) -> Any:
        """The game as it now stands, which later play leaves untouched."""

    @abstractmethod
    def restore(self, saved: Any) -> None:
        """Go on from what any engine of this kind `saved`, and leave that untouched."""

    def close(self) -> None:  # noqa: B027 - only an engine with a file open has work to do
        pass

"""What an engine takes and gives."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, TypeVar

from ..text.vocabulary import Packed, Vocabulary
from ..world.description import World
from ..world.state import State

Played = TypeVar("Played", contravariant=True)


class Command(NamedTuple):
    """What an engine plays.

    :param verb: Such as go, take, open or examine.
    :param words: What follows it, such as `("oak", "door")`.
    """

    verb: str
    words: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.verb, *self.words))


class Engine(Protocol[Played]):
    """Plays one episode. The engines of worlds take a `Command`, and those of game files a string."""

    def play(self, command: Played) -> object: ...

    def save(self) -> Any:
        """The episode as it now stands, which later play leaves untouched."""

    def restore(self, saved: Any) -> None:
        """Go on from what an engine of this kind `saved`, and leave that untouched."""

    def close(self) -> None: ...


class WorldEngine(Engine[Command], ABC):
    """Plays generated worlds. After `start` or `play`, the attributes describe the game as it now stands."""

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
    def save(self) -> Any: ...

    @abstractmethod
    def restore(self, saved: Any) -> None: ...

    def close(self) -> None:
        """Only an engine with a file open has work to do."""

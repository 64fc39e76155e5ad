"""Plays the real game file. All that it reports is read from what the game prints."""

import re
from typing import Any

from ...text.vocabulary import Packed, Vocabulary
from ...world.description import World
from ...world.state import COOKINGS, CUTS, State
from ..interface import Command, WorldEngine
from .cache import compiled_game
from .interpreter import start_game
from .source import Blueprint

MAX_ROOMS = 100  # TextWorld's own limit, set by the size of a Z-machine file

_REPORT = re.compile(
    r"(.*)<description>(.*)</description>\s*<inventory>(.*)</inventory>\s*<state>(.*)</state>", re.DOTALL
)


class TextWorldEngine(WorldEngine):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self._game: Any = None
        self._history: list[Command] = []

    def start(self, world: World) -> None:
        if self._game is None or world is not self.world:
            blueprint = Blueprint(world, self.vocabulary)
            path = compiled_game(blueprint.identity(), blueprint.compile)
            self.close()  # loading into a live interpreter leaks memory
            self._game = start_game(path)
        self.world = world
        self._history, self.trail = [], [world.start]
        self._read(self._game.reset().feedback)

    def play(self, command: Command) -> Packed:
        self._history.append(command)
        return self._read(self._game.step(str(command))[0].feedback)

    def inventory(self) -> Packed:
        return self._inventory

    def save(self) -> Any:
        """An interpreter cannot be copied or pickled, but the game is deterministic: `restore` replays it."""
        return self.world, tuple(self._history)

    def restore(self, saved: Any) -> None:
        world, history = saved
        self.start(world)
        for command in history:
            self.play(command)

    def close(self) -> None:
        if self._game is not None:
            self._game.close()
            self._game = None

    def _pack(self, text: str) -> Packed:
        """Bare tokens, as Inform's spacing follows no rule."""
        return str(self.vocabulary.pack(text))

    def _read(self, output: str) -> Packed:
        pack = self._pack
        report = _REPORT.match(output)
        if report is None:  # the parser refused, so no turn passed
            return pack(output.partition("\n>")[0])
        reply, description, inventory, numbers = report.groups()
        self.description, self._inventory = pack(description), pack(inventory)
        self.state = _read_state([int(number) for number in numbers.split()])
        if self.state.room != self.trail[-1]:
            self.trail.append(self.state.room)
        return pack(reply)

    def __getstate__(self) -> tuple[Vocabulary, Any]:
        return self.vocabulary, None if self._game is None else self.save()

    def __setstate__(self, state: tuple[Vocabulary, Any]) -> None:
        vocabulary, saved = state
        TextWorldEngine.__init__(self, vocabulary)
        if saved is not None:
            self.restore(saved)


def _read_state(numbers: list[int]) -> State:
    """The room, then five numbers for each thing, as report.ni prints them."""
    rows = sorted(numbers[start : start + 5] for start in range(1, len(numbers), 5))
    return State(
        room=numbers[0],
        places=[place for _, place, *_ in rows],
        closed={thing for thing, _, closed, *_ in rows if closed},
        locked={thing for thing, _, closed, *_ in rows if closed == 2},
        cut={thing: CUTS[cut - 1] for thing, *_, cut, _ in rows if cut},
        cooked={thing: COOKINGS[cooked - 1] for thing, *_, cooked in rows if cooked},
    )

"""Every state of the quests' house. All games have the same ones, so the engine explores them once."""

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engines.native.engine import NativeEngine
from ..engines.native.scene import Scene
from ..world.description import floor_of
from .catalogue import CHOICES, LAST_MOVES
from .generator import generate, vocabulary
from .moves import ALL_MOVES, engine_command, is_achieved, is_admissible, spell

START = 0  # the only state in which the player has not yet left the first room
NO_MOVE = len(ALL_MOVES)


class States(NamedTuple):
    """The arrays have a row for each state. Moves are indices of `ALL_MOVES`."""

    after: NDArray[np.intp]  # the state after each move, and after NO_MOVE
    wins: NDArray[np.bool_]  # for each quest
    admissible: NDArray[np.intp]  # padded with NO_MOVE
    sight: NDArray[np.intp]  # states with the same number read alike, however the house is worded
    scenes: list[Scene]  # one for each sight


@cache
def states() -> States:
    world, engine = generate("train", 0, 0), NativeEngine(vocabulary())
    commands = [engine_command(spell(move, world.names)) for move in ALL_MOVES]
    scenes, after = [Scene(world, vocabulary())], []
    numbers: dict[Hashable, int] = {}
    for number, scene in enumerate(scenes):  # which grows
        row = [number] * (NO_MOVE + 1)
        engine.resume(scene.copy())
        for move, command in enumerate(commands):
            engine.play(command)
            if not engine.stood_still:
                row[move] = numbers.setdefault(_all_of(engine.scene), len(scenes))
                if row[move] == len(scenes):
                    scenes.append(engine.scene)
                engine.resume(scene.copy())
        after.append(row)

    admissible = np.full((len(scenes), CHOICES), NO_MOVE)
    for places, scene in zip(admissible, scenes, strict=True):
        offered = [index for index, move in enumerate(ALL_MOVES) if is_admissible(move, scene.state)]
        places[: len(offered)] = offered
    wins = np.array([[is_achieved(last, scene.state) for last in LAST_MOVES] for scene in scenes])
    by_sight = {_in_sight(scene): scene for scene in scenes}
    sights = {sight: number for number, sight in enumerate(by_sight)}
    sight = np.array([sights[_in_sight(scene)] for scene in scenes])
    return States(np.array(after), wins, admissible, sight, list(by_sight.values()))


def _all_of(scene: Scene) -> Hashable:
    contents = frozenset((place, *things) for place, things in scene.contents.items() if things)
    return scene.state.room, contents, frozenset(scene.state.closed), frozenset(scene.state.locked)


def _in_sight(scene: Scene) -> Hashable:
    state, here = scene.state, scene.contents[floor_of(scene.state.room)]
    return state.room, *((each, each in state.closed, each in state.locked, *scene.contents[each]) for each in here)

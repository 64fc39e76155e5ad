"""`TW/CoinCollector-v0`."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np

from ..common.checks import Among, Between, Count, NonNegative, UsageError, checked
from ..core.base_env import SEPARATOR, Action, ActionLike, Info, Observation, padded_array
from ..core.commands import command_words
from ..core.spaces import WordSpace
from ..core.world_env import Backend, Pool, Split, WorldEnv
from ..engines.interface import Command
from ..engines.textworld.engine import MAX_ROOMS
from ..vector.batch import Batch
from ..world.description import DIRECTIONS, INVENTORY, NO_EXIT, World
from ..world.routes import routes_to
from . import wording
from .generator import COIN, DEAD_ENDS, generate
from .table import make_batch
from .wording import NOUNS, VERBS

MAX_LEVEL = 10_000
_CLOCKWISE = ("north", "east", "south", "west")

_ACTIONS = {f"{verb} {noun}": np.array([i, j]) for i, verb in enumerate(VERBS) for j, noun in enumerate(NOUNS)}


class CoinCollectorEnv(WorldEnv):
    """Find the coin at the far end of a chain of rooms.

    Actions: a verb (go, take) and a noun (north, south, east, west, coin). All ten are always allowed.
    Observation: `previous command <|> room <|> feedback`. A move has no feedback but the new room.
    Reward: 1 for the coin, and `bonus` for each room entered for the first time.
    Ending: the coin terminates the game; `max_steps` truncates it.

    :param mode: `easy`, `medium` or `hard`, with 0, 1 or 2 dead ends off each room of the chain.
    :param level: The length of the chain.
    :param bonus_on_win: Taking the coin earns `bonus` too, as it does in Yuan et al.'s code.

    The other arguments are those of `WorldEnv`.
    """

    action_space: WordSpace
    lengths: dict[str, int] = {"goal": 8, "text": 176}  # noqa: RUF012
    world_arguments = ("mode", "level")
    reward_arguments = ("bonus", "bonus_on_win")

    @checked
    def __init__(
        self,
        mode: Annotated[str, Among(DEAD_ENDS)] = "easy",
        level: Annotated[int, Between(1, MAX_LEVEL)] = 10,
        max_steps: Count = 50,
        split: Split = "train",
        games: Pool = None,
        backend: Backend = "native",
        bonus: NonNegative = 1.0,
        render_mode: str | None = None,
        bonus_on_win: bool = False,
    ) -> None:
        self.mode, self.level, self.bonus_on_win = mode, level, bonus_on_win
        self.rooms = self.level * (1 + DEAD_ENDS[mode])
        if backend == "textworld" and self.rooms > MAX_ROOMS:
            raise UsageError(
                f"level={level} is not valid with backend='textworld', which compiles {MAX_ROOMS} rooms at "
                f"most: in mode {mode!r} give a level from 1 to {MAX_ROOMS // (1 + DEAD_ENDS[mode])}, "
                "or use backend='native'."
            )
        super().__init__(
            wording.vocabulary(),
            WordSpace({"verb": VERBS, "noun": NOUNS}),
            split=split,
            games=games,
            backend=backend,
            bonus=bonus,
            max_steps=max_steps,
            render_mode=render_mode,
        )
        self.goal = self.vocabulary.pack(wording.GOAL)
        self._mask_array = np.ones(len(self.mask), np.int8)
        self._goal_array = padded_array(self.goal, self.lengths["goal"])
        commands = [[Command(verb, (noun,)) for noun in NOUNS] for verb in VERBS]
        self._commands = [[(each, self.pack_command(each) + SEPARATOR) for each in row] for row in commands]

    @property
    def coin_reward(self) -> float:
        """What the winning step earns."""
        return 1.0 + self.bonus * self.bonus_on_win

    def fast_batch(self, make_env: Callable[[], Self], size: int) -> Batch:
        """A batch of `size` envs like this one that looks its transitions up, if the pool is small enough."""
        return make_batch(make_env, size)

    def make_world(self, game: int) -> World:
        return generate(self.mode, self.level, self.split, game)

    def begin_episode(self) -> None:
        self._seen = {self.engine.state.room}
        self.text = self.vocabulary.phrase("restart <|> {} <|>", self.engine.description)

    def observation(self) -> Observation:
        """Only the text ever changes, and this game's steps are short enough for that to matter."""
        text = padded_array(self.text, self.lengths["text"])
        return {"action_mask": self._mask_array.copy(), "goal": self._goal_array.copy(), "text": text.copy()}

    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        engine = self.engine
        command, echo = self._commands[action[0]][action[1]]
        feedback = engine.play(command)
        description, state = engine.description, engine.state
        self.text = f"{echo}{description}{SEPARATOR}{'' if feedback == description else feedback}"
        if state.places[COIN] == INVENTORY:
            return self.coin_reward, True
        if state.room in self._seen:
            return 0.0, False
        self._seen.add(state.room)
        return self.bonus, False

    def save_play(self) -> Any:
        return self.engine.save(), self.text, self._seen.copy()

    def restore_play(self, saved: Any) -> None:
        engine, self.text, seen = saved
        self.engine.restore(engine)
        self._seen = seen.copy()

    def outcome(self) -> Info:
        return {"is_success": self.engine.state.holds(COIN)}

    def action_from(self, command: str) -> Action:
        if isinstance(command, str) and command in _ACTIONS:
            return _ACTIONS[command].copy()
        words = command_words(command)
        if len(words) != 2:
            raise UsageError(
                f"The command {command!r} has no action: give a verb ({', '.join(VERBS)}) "
                f"and a noun ({', '.join(NOUNS)})."
            )
        index_of = self.action_space.index_of
        return np.array([index_of("verb", words[0], command), index_of("noun", words[1], command)])

    def command_from(self, action: ActionLike) -> str:
        verb, noun = self.action_space.indices(action)
        return str(self._commands[verb][noun][0])

    def idle_action(self) -> Action:
        return self.action_from("take north")

    def oracle_action(self) -> Action:
        self.require_reset()
        direction = routes_to(self.engine.world, self.level - 1).directions.get(self.engine.state.room)
        return self.action_from("take coin" if direction is None else f"go {DIRECTIONS[direction]}")

    def ceiling_action(self) -> Action:
        """Depth-first search: leave by the next exit clockwise from the way in. The map is a tree."""
        self.require_reset()
        room = self.engine.state.room
        if room == self.level - 1:
            return self.action_from("take coin")
        exits = [self.engine.world.exits[room][DIRECTIONS.index(word)] for word in _CLOCKWISE]
        way_in = exits.index(self.engine.trail[-2]) if len(self.engine.trail) > 1 else -1
        way_out = next(way % 4 for way in range(way_in + 1, way_in + 5) if exits[way % 4] != NO_EXIT)
        return self.action_from(f"go {_CLOCKWISE[way_out]}")

    def oracle_obstacle(self) -> str | None:
        self.require_reset()
        state, steps_left = self.engine.state, self.step_limit - self.steps
        needed = routes_to(self.engine.world, self.level - 1).distances[state.room] + 1
        if state.holds(COIN) or needed <= steps_left:
            return None
        return f"The coin is {needed} commands away, and {steps_left} steps are left."

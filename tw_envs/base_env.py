"""What every game's environment shares: pools, episodes, observations and rendering."""

import re
from abc import ABC, abstractmethod
from codecs import utf_16_le_encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from . import spaces
from .checks import number, one_of, whole_number
from .engines import make_engine
from .engines.interface import Command
from .text.vocabulary import Packed, Vocabulary
from .world.description import World

SPLITS = ("train", "valid", "test")
UNLIMITED = 2**48  # the size of the pool that has no limit
CACHED_WORLDS = 2_000  # a pool up to this size keeps its worlds
SEPARATOR = chr(Vocabulary.separator_id)

Observation = dict[str, NDArray[Any]]
Action = NDArray[np.int64]


def token_array(padded: Packed) -> NDArray[np.int16]:
    return np.frombuffer(bytearray(utf_16_le_encode(padded)[0]), np.int16)


# Observations recur, and copying an array is several times faster than building one.
@lru_cache(maxsize=256)
def _padded_array(text: Packed, length: int) -> NDArray[np.int16]:
    return token_array(text.ljust(length, "\0"))


@lru_cache(maxsize=256)
def _mask_array(mask: bytes) -> NDArray[np.int8]:
    return np.frombuffer(mask, np.int8)


def command_words(command: str) -> list[str]:
    """The words of a command as a person writes it, less capitals, articles and closing marks."""
    if not isinstance(command, str):
        raise ValueError(f"The command {command!r} has no action: give a string.")
    words = re.sub(r"""^[\s>"'`]+|[\s.!"'`]+$""", "", command.lower()).split()
    return [word for word in words if word not in ("the", "a", "an", "some")]


class TextGameEnv(gym.Env[Observation, Action], ABC):
    """`reset` and `step` wrap `start` and `advance`, which batched stepping calls without making arrays."""

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    action_space: spaces.WordSpace
    text_length: ClassVar[int]
    goal_length: ClassVar[int]

    # The current observation, not yet padded.
    text: Packed
    goal: Packed
    mask: bytes

    def __init__(
        self,
        vocabulary: Vocabulary,
        action_space: spaces.WordSpace,
        *,
        split: str,
        games: int | None,
        held_out_games: int,
        backend: str,
        bonus: float,
        max_steps: int,
        render_mode: str | None,
    ) -> None:
        self.vocabulary = vocabulary
        self.action_space = action_space
        self.observation_space = spaces.observation_space(
            vocabulary, self.text_length, self.goal_length, int(action_space.nvec.sum())
        )
        self.split = one_of("split", split, SPLITS)
        standard = UNLIMITED if split == "train" else held_out_games
        self.games = standard if games is None else whole_number("games", games, 1, UNLIMITED)
        self.backend = backend
        self.engine = make_engine(backend, vocabulary)
        self.bonus = number("bonus", bonus, 0)
        self.max_steps = whole_number("max_steps", max_steps, 1)
        self.render_mode = one_of("render_mode", render_mode, [None, *self.metadata["render_modes"]])
        self.worlds: dict[int, World] = {}
        self.trail: list[int] = []  # the rooms entered, in order
        self.game = self.steps = 0
        self.playing = False

    @abstractmethod
    def make_world(self, game: int) -> World: ...

    @abstractmethod
    def begin_episode(self) -> None:
        """Set the first observation, once the engine has started."""

    @abstractmethod
    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        """Play and set the next observation. Returns the reward, and whether the game is over."""

    @abstractmethod
    def outcome(self) -> dict[str, Any]:
        """`is_success`, and whatever else the last `info` tells."""

    @abstractmethod
    def action_from(self, command: str) -> Action:
        """The action for a command such as "go north". Raises ValueError if there is none."""

    @abstractmethod
    def command_from(self, action: Action | Sequence[int]) -> str: ...

    @abstractmethod
    def idle_action(self) -> Action:
        """An action that spends a turn and achieves nothing."""

    @abstractmethod
    def oracle_action(self) -> Action:
        """The next action of an expert who knows the world."""

    @abstractmethod
    def oracle_obstacle(self) -> str | None:
        """Why the oracle can no longer succeed, or None if it can."""

    def ceiling_action(self) -> Action:
        """The next action of the best player who knows only what a player can."""
        return self.oracle_action()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        game = self.requested_game(options)
        super().reset(seed=seed)
        self.start(self.draw_game() if game is None else game)
        if self.render_mode == "human":
            self.render()
        return self.observation(), {"game": self.game}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.advance(self.action_space.indices(action))
        if self.render_mode == "human":
            self.render()
        return self.observation(), reward, terminated, truncated, {} if self.playing else self.last_info()

    def requested_game(self, options: dict[str, Any] | None) -> int | None:
        if not options:
            return None
        for key in options:
            one_of("reset option", key, ["game"])
        return whole_number("game", options["game"], 0, self.games - 1)

    def every_game(self) -> range:
        if self.games == UNLIMITED:
            raise ValueError("split='train' has no end: say how many games to play, as in games=100.")
        return range(self.games)

    def draw_game(self) -> int:
        return int(self.np_random.random() * self.games)

    def world(self, game: int) -> World:
        if self.games > CACHED_WORLDS:
            return self.make_world(game)
        if game not in self.worlds:
            self.worlds[game] = self.make_world(game)
        return self.worlds[game]

    def start(self, game: int) -> None:
        self.start_world(self.world(game))
        self.game = game

    def start_world(self, world: World) -> None:
        self.engine.start(world)
        self.steps, self.playing, self.trail = 0, True, [world.start]
        self.begin_episode()

    def advance(self, action: list[int]) -> tuple[float, bool, bool]:
        if not self.playing:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        self.steps += 1
        reward, terminated = self.take_turn(action)
        if self.engine.state.room != self.trail[-1]:
            self.trail.append(self.engine.state.room)
        truncated = not terminated and self.steps >= self.max_steps
        self.playing = not (terminated or truncated)
        return reward, terminated, truncated

    def last_info(self) -> dict[str, Any]:
        return {"game": self.game, **self.outcome()}

    def observation(self) -> Observation:
        return {
            "action_mask": _mask_array(self.mask).copy(),
            "goal": _padded_array(self.goal, self.goal_length).copy(),
            "text": _padded_array(self.text, self.text_length).copy(),
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """The words on offer in each slot, end to end. They are legal singly, not always together."""
        return np.frombuffer(bytearray(self.mask), np.bool_)

    def sections(self) -> list[str]:
        """The goal, then the previous command, the room and the feedback, as prose."""
        return [self.vocabulary.unpack(part) for part in (self.goal, *self.text.split(SEPARATOR))]

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        goal, command, description, feedback = self.sections()
        text = "\n".join(filter(None, (f"> {command.lower()}", description, feedback)))
        if self.render_mode == "rgb_array":
            from .picture import draw

            return draw(self.engine.world, self.trail, f"{goal}\n{text}")
        if self.steps == 0:
            text = f"{goal}\n{text}"
        return print(text, end="\n\n") if self.render_mode == "human" else text

    def close(self) -> None:
        self.engine.close()
        self.playing = False

    def pack_command(self, command: Command) -> Packed:
        ids = self.vocabulary.ids
        return "".join([chr(ids[word]) for word in (command.verb, *command.words)])

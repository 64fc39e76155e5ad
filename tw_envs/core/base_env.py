"""What every game's environment shares: a pool of games, episodes, observations and text rendering."""

import re
from abc import ABC, abstractmethod
from codecs import utf_16_le_encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..common.checks import one_of, whole_number
from ..text.vocabulary import Packed, Vocabulary
from .spaces import ActionSpace, TextSpace

UNLIMITED = 2**48  # the size of the pool that has no limit
SEPARATOR = chr(Vocabulary.separator_id)

Observation = dict[str, NDArray[Any]]
Action = Any  # an array with a word for each slot, or the index of a choice


def token_array(padded: Packed) -> NDArray[np.int16]:
    return np.frombuffer(bytearray(utf_16_le_encode(padded)[0]), np.int16)


# Observations recur, and copying an array is several times faster than building one.
@lru_cache(maxsize=256)
def padded_array(text: Packed, length: int) -> NDArray[np.int16]:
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

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 2}  # noqa: RUF012
    observation_space: Any  # a Dict
    action_space: ActionSpace
    lengths: dict[str, int]  # of each part of the observation that is made of tokens

    # The current observation, not yet padded.
    text: Packed
    goal: Packed
    mask: bytes

    def __init__(
        self, vocabulary: Vocabulary, action_space: ActionSpace, games: int, max_steps: int, render_mode: str | None
    ) -> None:
        self.vocabulary = vocabulary
        self.action_space = action_space
        parts: dict[str, gym.Space[Any]] = {key: TextSpace(vocabulary, size) for key, size in self.lengths.items()}
        self.observation_space = gym.spaces.Dict(
            parts | {"action_mask": gym.spaces.MultiBinary(sum(action_space.sizes))}
        )
        self.games = games
        self.max_steps = whole_number("max_steps", max_steps, 1)
        self.render_mode = one_of("render_mode", render_mode, [None, *self.metadata["render_modes"]])
        self.cache: dict[int, Any] = {}  # by game; the envs of a batch share it
        self.game = self.steps = 0
        self.playing = False

    @abstractmethod
    def open_game(self, game: int) -> None:
        """Begin the game, and set the first observation."""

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
    def command_from(self, action: Action) -> str: ...

    @abstractmethod
    def idle_action(self) -> Action:
        """An action that spends a turn and achieves nothing."""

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

    def every_game(self) -> Sequence[int]:
        if self.games == UNLIMITED:
            raise ValueError("split='train' has no end: say how many games to play, as in games=100.")
        return range(self.games)

    def draw_game(self) -> int:
        return int(self.np_random.random() * self.games)

    def start(self, game: int) -> None:
        self.game, self.steps, self.playing = game, 0, False
        self.open_game(game)
        self.playing = True

    def advance(self, action: list[int]) -> tuple[float, bool, bool]:
        if not self.playing:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        self.steps += 1
        reward, terminated = self.take_turn(action)
        if terminated or self.steps >= self.max_steps:
            self.playing = False
            return reward, terminated, not terminated
        return reward, False, False

    def last_info(self) -> dict[str, Any]:
        return {"game": self.game, **self.outcome()}

    def observation(self) -> Observation:
        return {
            "action_mask": _mask_array(self.mask).copy(),
            "goal": padded_array(self.goal, self.lengths["goal"]).copy(),
            "text": padded_array(self.text, self.lengths["text"]).copy(),
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """The words on offer in each slot, end to end. They are legal singly, not always together."""
        return np.frombuffer(bytearray(self.mask), np.bool_)

    def words_on_offer(self) -> dict[str, list[str]]:
        space = self.action_space
        return {
            slot: [word for word, offered in zip(words, self.mask[columns], strict=True) if offered and word]
            for (slot, words), columns in zip(space.slots.items(), space.columns, strict=True)
        }

    def sections(self) -> list[str]:
        """The goal, then the previous command, the room and the feedback, as prose."""
        if not hasattr(self, "text"):
            raise gym.error.ResetNeeded("No game has begun: call reset() first.")
        parts = self.text.split(SEPARATOR) if SEPARATOR in self.text else ["", self.text, ""]
        return [self.vocabulary.unpack(part) for part in (self.goal, *parts)]

    def page(self, with_goal: bool) -> str:
        goal, command, description, feedback = self.sections()
        lines = (goal if with_goal else "", command and f"> {command.lower()}", description, feedback)
        return "\n".join(filter(None, lines))

    def render(self) -> Any:
        if self.render_mode == "human":
            print(self.page(with_goal=self.steps == 0), end="\n\n")
        return self.page(with_goal=self.steps == 0) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self.playing = False

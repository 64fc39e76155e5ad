"""Games whose action picks one of the whole commands that the observation lists."""

from typing import ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from ..common.checks import UsageError
from ..text.vocabulary import Packed
from .base_env import Action, ActionLike, Observation, TextGameEnv, padded_array
from .commands import command_words, typed_words
from .spaces import ChoiceSpace, TextSpace


class Sizes(NamedTuple):
    """The token spaces of a game whose last place stays empty, by the names of the arguments that set them."""

    max_commands: int
    command_length: int
    text_length: int
    goal_length: int

    def action_space(self) -> ChoiceSpace:
        return ChoiceSpace(self.max_commands + 1, self.command_length)

    def lengths(self) -> dict[str, int]:
        candidates = (self.max_commands + 1) * self.command_length
        return {"candidates": candidates, "goal": self.goal_length, "text": self.text_length}


class ChoiceEnv(TextGameEnv):
    """The base of games of choices. It takes the arguments of `TextGameEnv`, with a `ChoiceSpace`.

    A subclass calls `offer` at the start and after each turn, and its `lengths` has `candidates` too: the
    number of choices times the length of a command. An empty place costs a turn.

    What does not fit into the spaces is an error. A player who reads strings has no use for that limit, so
    `Strings` clears `sizes_bind`, and the spaces then grow with the game.
    """

    action_space: ChoiceSpace
    commands: list[str]
    candidates: Packed
    sizes_bind = True
    empty_places: ClassVar[int] = 0  # at the end of the action space, which no command may take

    def offer(self, commands: list[str], packed: list[Packed] | None = None) -> None:
        """Set the `commands` on offer. A game that has their tokens at hand passes these as `packed`."""
        if packed is None:
            packed = [self.vocabulary.pack(command, warn=self.sizes_bind) for command in commands]
        space, choices = self.action_space, len(commands) + self.empty_places
        longest = max(map(len, packed), default=0)
        if choices > space.sizes[0] or longest > space.command_length:
            if self.sizes_bind:
                raise self.too_many(len(commands), longest)
            self._grow(ChoiceSpace(max(choices, space.sizes[0]), max(longest, space.command_length)))
            space = self.action_space
        self.commands = commands
        self.candidates = "".join([command.ljust(space.command_length, "\0") for command in packed])
        self.mask = bytes([1] * len(commands)).ljust(space.sizes[0], b"\0")

    def too_many(self, commands: int, longest: int) -> UsageError:
        """The error for an offer that does not fit."""
        space = self.action_space
        return UsageError(
            f"{commands} commands of up to {longest} tokens do not fit "
            f"ChoiceSpace({space.sizes[0]}, {space.command_length}): give the game a larger one."
        )

    def observation(self) -> Observation:
        if not self.sizes_bind and (len(self.text) > self.lengths["text"] or len(self.goal) > self.lengths["goal"]):
            self._grow(self.action_space)
        observation = super().observation()
        return {**observation, "candidates": padded_array(self.candidates, self.lengths["candidates"]).copy()}

    def action_from(self, command: str) -> Action:
        """The closest match wins: as written, then whatever the capitals and marks, then whatever the articles."""
        self.require_reset()
        if isinstance(command, str) and command.strip() in self.commands:
            return np.int64(self.commands.index(command.strip()))
        for words_of in (typed_words, command_words):
            words = words_of(command)
            matches = {offered for offered in self.commands if words_of(offered) == words}
            if len(matches) == 1:
                return np.int64(self.commands.index(matches.pop()))
        raise UsageError(f"The command {command!r} has no action: choose from {', '.join(self.commands)}.")

    def command_from(self, action: ActionLike) -> str:
        self.require_reset()
        (index,) = self.action_space.indices(action)
        return self.commands[index] if index < len(self.commands) else ""

    def words_on_offer(self) -> dict[str, list[str]]:
        self.require_reset()
        return {"command": list(self.commands)}

    def _grow(self, space: ChoiceSpace) -> None:
        """Take this action space, and make room for the present text and goal."""
        choices, parts = space.sizes[0], dict(self.observation_space.spaces)
        lengths = {key: max(self.lengths[key], len(getattr(self, key, ""))) for key in ("goal", "text")}
        parts |= {key: TextSpace(self.vocabulary, length) for key, length in lengths.items()}
        lengths["candidates"] = choices * space.command_length
        parts["candidates"] = TextSpace(self.vocabulary, lengths["candidates"], space.command_length)
        parts["action_mask"] = gym.spaces.MultiBinary(choices)
        self.action_space, self.observation_space = space, gym.spaces.Dict(parts)
        self.lengths = self.lengths | lengths

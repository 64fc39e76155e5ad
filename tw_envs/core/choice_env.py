"""Games whose action picks one of the whole commands that the observation lists."""

import numpy as np

from ..common.checks import UsageError
from ..text.vocabulary import Packed
from .base_env import Action, ActionLike, Observation, TextGameEnv, padded_array
from .commands import command_words, typed_words
from .spaces import ChoiceSpace


class ChoiceEnv(TextGameEnv):
    """The base of games of choices. It takes the arguments of `TextGameEnv`, with a `ChoiceSpace`.

    A subclass calls `offer` at the start and after each turn, and its `lengths` has `candidates` too: the
    number of choices times the length of a command. An empty place costs a turn.
    """

    action_space: ChoiceSpace
    commands: list[str]
    candidates: Packed

    def offer(self, commands: list[str], packed: list[Packed] | None = None) -> None:
        """Set the `commands` on offer. A game that has their tokens at hand passes these as `packed`."""
        space = self.action_space
        if packed is None:
            packed = [self.vocabulary.pack(command) for command in commands]
        candidates = "".join([command.ljust(space.command_length, "\0") for command in packed])
        if len(commands) > space.sizes[0] or len(candidates) != len(commands) * space.command_length:
            raise UsageError(
                f"{len(commands)} commands of up to {max(map(len, packed))} tokens do not fit "
                f"ChoiceSpace({space.sizes[0]}, {space.command_length}): give the game a larger one."
            )
        self.commands, self.candidates = commands, candidates
        self.mask = bytes([1] * len(commands)).ljust(space.sizes[0], b"\0")

    def observation(self) -> Observation:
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

"""Games whose action picks one of the whole commands that the observation lists."""

import numpy as np

from ..text.vocabulary import Packed
from .base_env import Action, Observation, TextGameEnv, command_words, padded_array
from .spaces import ChoiceSpace


class ChoiceEnv(TextGameEnv):
    """`candidates` holds the commands end to end, each padded to the same length. An empty place costs a turn."""

    action_space: ChoiceSpace
    commands: list[str]
    candidates: Packed

    def offer(self, commands: list[str], packed: list[Packed]) -> None:
        self.commands = commands
        self.candidates = "".join(command.ljust(self.action_space.command_length, "\0") for command in packed)
        self.mask = bytes([1] * len(commands)).ljust(self.action_space.sizes[0], b"\0")

    def observation(self) -> Observation:
        observation = super().observation()
        return {**observation, "candidates": padded_array(self.candidates, self.lengths["candidates"]).copy()}

    def action_from(self, command: str) -> Action:
        words = command_words(command)
        for index, offered in enumerate(self.commands):
            if command_words(offered) == words:
                return np.int64(index)
        raise ValueError(f"The command {command!r} has no action: choose from {', '.join(self.commands)}.")

    def command_from(self, action: Action) -> str:
        (index,) = self.action_space.indices(action)
        return self.commands[index] if index < len(self.commands) else ""

    def words_on_offer(self) -> dict[str, list[str]]:
        return {"command": list(self.commands)}

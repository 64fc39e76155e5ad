"""A game played with strings, for people and language models."""

from typing import Any

import gymnasium as gym

from ..core.base_env import TextGameEnv
from ..core.world_env import WorldEnv

NOT_UNDERSTOOD = "That is not a command of this game."


class TextInterface:
    """`reset` and `step` return what the env's do, with a string for the observation.

    A command may have capitals, articles, extra spaces and a full stop. Anything that is no command
    costs one turn and changes nothing.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env.unwrapped, TextGameEnv):
            raise ValueError(f"{env} is not a tw-envs game: pass what gym.make gives for one of our ids.")
        self.env = env
        self._game = env.unwrapped
        self._complaint = ""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._complaint = ""
        return self.text, info

    def step(self, command: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        try:
            action, self._complaint = self._game.action_from(command), ""
        except ValueError:
            action, self._complaint = self._game.idle_action(), NOT_UNDERSTOOD
        _, reward, terminated, truncated, info = self.env.step(action)
        return self.text, float(reward), terminated, truncated, info

    def hint(self) -> str:
        """The oracle's next command."""
        if not isinstance(self._game, WorldEnv):
            return "This game has no oracle."
        return self._game.command_from(self._game.oracle_action())

    def close(self) -> None:
        self.env.close()

    @property
    def goal(self) -> str:
        return self._game.sections()[0]

    @property
    def text(self) -> str:
        """The room, and the reply to the last command."""
        _, _, description, feedback = self._game.sections()
        return "\n".join(filter(None, (description, self._complaint or feedback)))

    @property
    def words(self) -> dict[str, list[str]]:
        """For each slot, the words on offer now. A game of choices has one slot, of whole commands."""
        return self._game.words_on_offer()

"""A game played with strings, for people and language models."""

from ..core.base_env import AnyEnv, Info, game_in
from .actions import outer_action

NOT_UNDERSTOOD = "That is not a command of this game."


class TextInterface:
    """`reset` and `step` return what the env's do, with a string for the observation.

    A command may have capitals, articles, extra spaces and a full stop. Anything that is no command
    costs one turn and changes nothing.

    :param env: What `gym.make` gives for any game, with or without wrappers.
    """

    def __init__(self, env: AnyEnv) -> None:
        self.env, self._game = env, game_in(env)
        self._complaint = ""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game, with `seed` and `options` as the env takes them."""
        _, info = self.env.reset(seed=seed, options=options)
        self._complaint = ""
        return self.text, info

    def step(self, command: str) -> tuple[str, float, bool, bool, Info]:
        """Play one `command`."""
        self._game.require_reset()
        try:
            action, self._complaint = self._game.action_from(command), ""
        except ValueError:
            action, self._complaint = self._game.idle_action(), NOT_UNDERSTOOD
        _, reward, terminated, truncated, info = self.env.step(outer_action(self.env, action))
        return self.text, float(reward), terminated, truncated, info

    def hint(self) -> str:
        """The oracle's next command."""
        if not self._game.has_oracle:
            return "This game has no oracle."
        return self._game.command_from(self._game.oracle_action())

    def close(self) -> None:
        self.env.close()

    @property
    def goal(self) -> str:
        """What the player is to do, or the question."""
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

"""A game as chat messages: the one source of prompts, so that a model is tested on what it was trained on."""

from ..common.checks import check_value
from ..core.base_env import AnyEnv, Info, game_in
from .strings import Parser, Strings

Message = dict[str, str]  # `role` and `content`
History = list[Message]

_TASK = "You are playing a text game, and have {turns} turns. Reply with your next command and nothing else."
_OF_STRINGS = ("objective", "commands", "words", "won", "lost", "understood")


class Chat:
    """Plays a game as a conversation. Scoring, the oracle's export and training all take their prompts from it.

    `history` has the messages so far. The first is the `system`'s, with the task and the objective. After it the
    game speaks as `user`, first and last, and the player as `assistant`. `is_over` tells when the game has ended.

    :param env: What `gym.make` gives for any game, with or without wrappers, or a `Strings`.
    :param offer: Whether each text ends with the commands or words on offer.
    :param parse: A function from a reply to the command in it, as `Strings` takes it.
    """

    def __init__(self, env: AnyEnv, offer: bool = True, parse: Parser | None = None) -> None:
        self.strings = env if isinstance(env, Strings) and parse is None else Strings(env, parse)
        self._offer = check_value("offer", offer, bool)
        self.history: History = []
        self.is_over = False

    def start(self, game: int | None = None, seed: int | None = None) -> History:
        """Begin that `game` of the pool, or one that `seed` draws. Returns `history`."""
        text, self._info = self.strings.reset(seed=seed, options=None if game is None else {"game": game})
        self.game: int = self._info["game"]
        self.is_over = False
        self._return, self._steps, self._not_understood = 0.0, 0, 0
        # The objective goes into the first message, which a player that drops old turns keeps.
        task, objective = _TASK.format(turns=game_in(self.strings).step_limit), self._info["objective"].strip()
        self.history = [{"role": "system", "content": f"{task}\n\n{objective}".strip()}]
        return self._show(text.removeprefix(objective).strip())

    def say(self, reply: str) -> History:
        """Play the command in a player's `reply`. Returns `history`."""
        text, reward, terminated, truncated, self._info = self.strings.step(reply)
        self.is_over = terminated or truncated
        self._return += float(reward)
        self._steps += 1
        self._not_understood += not self._info["understood"]
        self.history.append({"role": "assistant", "content": str(reply)})
        return self._show(text)

    def row(self) -> Info:
        """Of a game that is over: what `evaluate` gives, and the count of commands that were not understood."""
        own = {key: value for key, value in self._info.items() if key not in _OF_STRINGS}
        counts = {"steps": self._steps, "return": self._return, "not_understood": self._not_understood}
        return {"game": self.game, "is_success": self._info["won"], **own, **counts, "deterministic": None}

    def close(self) -> None:
        """Close the env."""
        self.strings.close()

    def _show(self, text: str) -> History:
        offer = f"\n\n{self.strings.offer()}" if self._offer and not self.is_over else ""
        self.history.append({"role": "user", "content": text + offer})
        return self.history


def without_offer(text: str) -> str:
    """A message of the game, less the commands or words that it lists."""
    return text.rpartition("\n\nOn offer now:")[0] or text

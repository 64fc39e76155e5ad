"""A game of strings as chat messages. Scoring and the oracle's export share it, so a tuned model meets no surprise."""

from ..core.base_env import AnyEnv, Info, game_in
from .strings import Strings

Message = dict[str, str]  # `role` and `content`
History = list[Message]

_TASK = "You are playing a text game, and have {turns} turns. Reply with your next command and nothing else."


class Chat:
    """One env, and the history of its current game. With `offer`, each text ends with what can be typed."""

    def __init__(self, env: AnyEnv, offer: bool) -> None:
        self.strings, self._offer = Strings(env), offer
        self.history: History = []

    def start(self, game: int, seed: int | None) -> None:
        text, info = self.strings.reset(seed=seed, options={"game": game})
        self.game, self.is_over = game, False
        self._return, self._steps, self._not_understood = 0.0, 0, 0
        # The objective goes into the first message, which a player that drops old turns keeps.
        task, objective = _TASK.format(turns=game_in(self.strings).step_limit), info["objective"].strip()
        self.history = [{"role": "system", "content": f"{task}\n\n{objective}".strip()}]
        self._show(text.removeprefix(objective).strip())

    def say(self, command: str) -> None:
        text, reward, terminated, truncated, self._info = self.strings.step(command)
        self.is_over = terminated or truncated
        self._return += float(reward)
        self._steps += 1
        self._not_understood += not self._info["understood"]
        self.history.append({"role": "assistant", "content": command})
        self._show(text)

    def row(self) -> Info:
        """Of a game that is over: what `evaluate` gives, and the count of commands that were not understood."""
        added = ("objective", "commands", "words", "won", "lost", "understood")
        own = {key: value for key, value in self._info.items() if key not in added}
        counts = {"steps": self._steps, "return": self._return, "not_understood": self._not_understood}
        return {"game": self.game, "is_success": self._info["won"], **own, **counts, "deterministic": None}

    def _show(self, text: str) -> None:
        offer = f"\n\n{self.strings.offer()}" if self._offer and not self.is_over else ""
        self.history.append({"role": "user", "content": text + offer})

    def close(self) -> None:
        self.strings.close()

"""Any game as a Gymnasium env of strings, for people and language models."""

import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory

from ..core.base_env import AnyEnv, Info, game_in
from ..text.typed import MOST_CHARACTERS
from .actions import outer_action
from .dialogue import Dialogue, dialogue_for

_CHARACTERS_PER_TOKEN, _ROOM_FOR_ADVICE = 12, 2_000


class StringSpace(Text):
    """A `Text` that also works in the shared memory of `AsyncVectorEnv`."""


class Strings(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    """Observations and actions are strings, and commands are understood as players type them.

    The first observation is the objective and the room, and each later one is the reply to the command. Every
    command costs one turn. One that is not understood changes nothing, and the reply says what would work.

    Each `info` has `game`, `objective`, `won`, `lost` and `understood`. It has `commands` in a game of choices,
    and otherwise `words`, which lists the words on offer for each slot. It has `score` and `max_score` where the
    game keeps a score. The last one also has all that the game's own has.

    :param env: What `gym.make` gives for any game, with or without wrappers.
    """

    def __init__(self, env: AnyEnv) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        game = self._game = game_in(env)
        letters = "".join(game.vocabulary.words)
        characters = "".join(sorted({*string.printable, *letters, *letters.upper()}))
        longest = _CHARACTERS_PER_TOKEN * sum(game.lengths.values()) + _ROOM_FOR_ADVICE
        self.observation_space = self._texts = StringSpace(longest, min_length=0, charset=characters)
        self.action_space = Text(MOST_CHARACTERS, charset=characters)
        self._dialogue = Dialogue(game)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game, with `seed` and `options` as the env takes them."""
        _, info = self.env.reset(seed=seed, options=options)
        self._dialogue = dialogue_for(self._game)
        opening = f"{self._dialogue.objective()}\n\n{self._dialogue.room()}"
        return self._fitted(opening), self._info(info, understood=True, terminated=False)

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, Info]:
        """Play one typed command. `action` may be any string, even one outside the action space."""
        self._game.require_reset()
        reading = self._dialogue.read(action)
        played: Any = self._game.idle_action() if reading.action is None else reading.action
        played = outer_action(self.env, played)
        _, reward, terminated, truncated, info = self.env.step(played)
        text = reading.text if reading.action is None else reading.text + self._dialogue.reply()
        return self._fitted(text), reward, terminated, truncated, self._info(info, reading.understood, terminated)

    def hint(self) -> str:
        """The oracle's next command, or the sentence that there is no oracle."""
        game = self._game
        return game.command_from(game.oracle_action()) if game.has_oracle else "This game has no oracle."

    def help(self) -> str:
        """What the command `help` answers, without spending a turn."""
        return self._dialogue.help()

    def offer(self) -> str:
        """The part of `help` that lists the commands or words on offer."""
        return self._dialogue.offer()

    def _fitted(self, text: str) -> str:
        space = self._texts
        unknown = dict.fromkeys(map(ord, set(text) - space.character_set), "?")
        return text.strip().translate(unknown)[: space.max_length]

    def _info(self, own: Info, understood: bool, terminated: bool) -> Info:
        game, offered = self._game, self._game.words_on_offer()
        outcome = game.outcome() | own
        won = bool(outcome["is_success"])
        return {
            "game": game.game,
            "objective": self._dialogue.objective(),
            **({"commands": offered["command"]} if "command" in offered else {"words": offered}),
            **{key: outcome[key] for key in ("score", "max_score") if game.keeps_score},
            "won": won,
            "lost": terminated and not won,
            "understood": understood,
            **own,
        }


class _SharedStrings(Sequence[str]):
    """Gymnasium reads the shared memory once, expecting a view. For `Text` it gets strings, which never change."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __deepcopy__(self, memo: object) -> Any:
        return self._read()


@read_from_shared_memory.register(StringSpace)
def _view_strings(space: StringSpace, shared_memory: object, n: int = 1) -> _SharedStrings:
    return _SharedStrings(partial(read_from_shared_memory.dispatch(Text), space, shared_memory, n))

"""Any game as a Gymnasium env of strings, for people and language models."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym

from ..common.checks import UsageError, refusal
from ..core.base_env import AnyEnv, Info, TextGameEnv, game_in
from ..core.choice_env import ChoiceEnv
from ..core.game_state import GameState
from ..core.pddl_env import PddlEnv
from ..core.spaces import WordSpace
from ..core.tw_make_env import TwMakeEnv
from ..text.replies import command_in, without_thoughts
from ..text.typed import MOST_CHARACTERS
from .actions import outer_action
from .dialogue import Dialogue, QuestionDialogue, WordDialogue
from .pddl_dialogue import PddlDialogue
from .string_space import StringSpace
from .tw_make_dialogue import CompiledDialogue, ParsingDialogue

Parser = Callable[[str], str | None]  # from a reply to the command in it

_USUAL_LENGTH = 10_000  # of a text, for Gymnasium's `sample` and `flatten`


class StringsState(NamedTuple):
    """What `Strings.get_state` gives: the game's state, and what the wrapper remembers, such as an open question."""

    game: GameState
    dialogue: dict[str, Any]


class Strings(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    """Observations and actions are strings, and commands are understood as players type them.

    The first observation is the objective and the room, and each later one is the reply to the command. Every
    command costs one turn. One that is not understood changes nothing, and the reply says what is on offer.

    Each `info` has `game`, `objective`, `won`, `lost` and `understood`. It has `commands` in a game of choices,
    and otherwise `words`, which lists the words on offer for each slot. It has `score` and `max_score` where the
    game keeps a score, and `answered` where it asks a question. The last one also has all that the game's own has.

    :param env: What `gym.make` gives for any game, with or without wrappers.
    :param parse: A function from a model's reply, less its thoughts, to the command in it, or to None if there is
        none. By default the common labels, tags, boxes, fences and JSON are read.
    """

    def __init__(self, env: AnyEnv, parse: Parser | None = None) -> None:
        if parse is not None and not callable(parse):
            raise refusal("parse", parse, "give a function from a model's reply to a command")
        if isinstance(env.observation_space, StringSpace):
            raise UsageError("This env speaks in strings already: give the env that is inside its Strings.")
        gym.utils.RecordConstructorArgs.__init__(self, **({"parse": parse} if parse else {}), _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._game, self._parse = game_in(env), parse
        if isinstance(self._game, ChoiceEnv):
            self._game.sizes_bind = False
        self.observation_space, self.action_space = StringSpace(_USUAL_LENGTH), StringSpace(MOST_CHARACTERS, 1)
        self._dialogue = Dialogue(self._game)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game, with `seed` and `options` as the env takes them."""
        _, info = self.env.reset(seed=seed, options=options)
        self._dialogue = _dialogue_for(self._game)
        return self._dialogue.opening(), self._info(info, understood=True, terminated=False)

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, Info]:
        """Play the command in `action`, which may be any string."""
        if not self._game.playing:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        reading = self._dialogue.read(self._command_in(action) if isinstance(action, str) else "")
        played: Any = self._game.idle_action() if reading.action is None else reading.action
        played = outer_action(self.env, played)
        _, reward, terminated, truncated, info = self.env.step(played)
        text = reading.text if reading.action is None else reading.text + self._dialogue.reply()
        return text, reward, terminated, truncated, self._info(info, reading.understood, terminated)

    def get_state(self) -> StringsState:
        """The episode as it stands, for `set_state`. Wrappers between this one and the game are not part of it."""
        remembered = {name: copy(value) for name, value in vars(self._dialogue).items() if name != "game"}
        return StringsState(self._game.get_state(), remembered)

    def set_state(self, state: StringsState) -> None:
        """Go on from a `state` that this env gave, or any that was made with the same arguments."""
        if not isinstance(state, StringsState):
            raise refusal("state", state, "give what the get_state of Strings returned")
        self._game.set_state(state.game)
        self._dialogue = _dialogue_for(self._game)
        vars(self._dialogue).update(state.dialogue)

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

    def _command_in(self, reply: str) -> str:
        if self._parse is None:
            return reply if reply in self._dialogue.whole_commands() else command_in(reply)
        command = self._parse(without_thoughts(reply))
        if not isinstance(command, str | None):
            raise UsageError(f"The function given as parse returned {command!r}: return a string, or None.")
        return command or ""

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
            **self._dialogue.standing(),
            **own,
        }


def _dialogue_for(game: TextGameEnv) -> Dialogue:
    if isinstance(game, TwMakeEnv):
        return ParsingDialogue(game) if game.engine else CompiledDialogue(game)
    if isinstance(game, PddlEnv):
        return PddlDialogue(game)
    if not isinstance(game.action_space, WordSpace):
        return Dialogue(game)
    return QuestionDialogue(game) if game.final_verb and "answer" in game.action_space.slots else WordDialogue(game)

"""Dialogues with the games of `tw-make`, which have texts and a parser of their own."""

import re

from ..core.tw_make_env import TwMakeEnv
from ..engines.tw_make import parser
from ..engines.tw_make.engine import TwMakeEngine
from ..engines.tw_make.refusals import refusal
from ..engines.tw_make.rules import perform
from .dialogue import Dialogue, Reading

_CLARIFICATION, _TURN_COUNT = re.compile(r"\A\(.*\)\n+"), re.compile(r"(?<=, in )(\d+) turn(s?)(?=(\(s\))?\.\Z)")


class CompiledDialogue(Dialogue):
    """A game of `tw-make`, whose texts are at hand as it prints them."""

    game: TwMakeEnv

    def objective(self) -> str:
        return self.game.objective

    def room(self) -> str:
        return self.game.turn.description.strip()

    def reply(self) -> str:
        return self.game.turn.feedback.strip()

    def inventory(self) -> str:
        return self.game.turn.inventory.strip()


class ParsingDialogue(CompiledDialogue):
    """A game that the native engine knows. The state changes only through the commands on offer."""

    def __init__(self, game: TwMakeEnv) -> None:
        super().__init__(game)
        self._question: parser.NotUnderstood | None = None  # which the next command may answer
        self._idle_turns = 0  # that the compiled game would have counted
        self._has_own_preface = False

    def read(self, command: str) -> Reading:
        question, self._has_own_preface = self._question, False
        reading = super().read(command)
        if self._question is question:
            self._question = None
        return reading

    def reply(self) -> str:
        feedback = self.game.turn.feedback.strip()
        feedback = _CLARIFICATION.sub("", feedback) if self._has_own_preface else feedback
        if self._idle_turns:
            return _TURN_COUNT.sub(lambda m: f"{int(m[1]) + self._idle_turns} turn{'' if m[3] else 's'}", feedback)
        return feedback

    def _is_own_verb(self, verb: str) -> bool:
        return False  # the parser's verbs are the standard ones

    def _interpret(self, words: list[str]) -> Reading:
        if self.game.engine is None:
            return super()._interpret(words)
        if words == ["wait"]:
            return self._idly("Time passes.")
        if self._question and words[0] not in parser.VERBS:
            words = [*self._question.before, *words, *self._question.after]
        if words[-1] in ("it", "them"):
            return self._complaint("Call the thing by its name.", words)
        try:
            return self._carry_out(self.game.engine, words)
        except parser.NotUnderstood as doubt:
            if not doubt.before:
                return self._complaint(str(doubt), words)
            self._question = doubt
            return Reading(None, str(doubt), understood=False)

    def _carry_out(self, engine: TwMakeEngine, words: list[str]) -> Reading:
        parsed = parser.parse(engine.state, words)
        action, state = parsed.action, engine.state
        if action.verb == "take" and state.places[action.noun] in state.game.things:
            action = action._replace(second=state.places[action.noun])
        if command := next((each for each in self.game.commands if engine.actions.get(each) == action), None):
            self._has_own_preface = True
            return Reading(self.game.action_from(command), parsed.preface)
        if action.verb in ("look", "inventory", "examine") or refusal(state, action):
            return self._idly(parsed.preface + perform(state, action))
        return self._complaint("The game does not offer that now.", words)

    def _idly(self, reply: str) -> Reading:
        self._idle_turns += 1
        return Reading(None, reply.strip())

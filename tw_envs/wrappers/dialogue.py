"""Turns what a player types into one of the game's actions, and the game's answer into text."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from ..common.checks import UsageError
from ..core.base_env import Action, TextGameEnv
from ..core.tw_make_env import TwMakeEnv
from ..core.world_env import WorldEnv
from ..engines.tw_make import parser
from ..engines.tw_make.engine import NativeEngine
from ..engines.tw_make.refusals import refusal
from ..engines.tw_make.rules import perform
from ..text.typed import ARTICLES, MOST_CHARACTERS, command_in, standard_words

_MOST_SUGGESTIONS, _MOST_WORDS = 4, 12
_SEVERAL = re.compile(r"[\n.,;]| then | and ")
_LINKS = {"in": "into", "inside": "into", "onto": "on", "using": "with", "off": "from"}
_CLARIFICATION, _TURN_COUNT = re.compile(r"\A\(.*\)\n+"), re.compile(r"(?<=, in )(\d+) turn(s?)(?=(\(s\))?\.\Z)")


class Reading(NamedTuple):
    """What a typed command comes to."""

    action: Action | None  # None spends the turn idly
    text: str = ""  # goes before the game's reply, or in its place where there is no action
    understood: bool = True


def dialogue_for(game: TextGameEnv) -> "Dialogue":
    """For one episode, which has just begun."""
    if isinstance(game, TwMakeEnv):
        return ParsingDialogue(game) if game.engine else CompiledDialogue(game)
    return Dialogue(game)


class Dialogue:
    """Any game. It matches the typed words against the commands or words on offer."""

    def __init__(self, game: TextGameEnv) -> None:
        self.game = game

    def objective(self) -> str:
        return self.game.sections()[0]

    def room(self) -> str:
        return self.game.sections()[2].replace(" =- ", " =-\n", 1)

    def reply(self) -> str:
        """To the action that the game has just taken."""
        return self.game.sections()[3] or self.room()

    def inventory(self) -> str | None:
        """For a game that has no command for it."""
        return self.game.vocabulary.unpack(self.game.engine.inventory()) if isinstance(self.game, WorldEnv) else None

    def whole_commands(self) -> list[str]:
        return self.game.words_on_offer().get("command", [])

    def offer(self) -> str:
        offered = self.game.words_on_offer()
        lines = [f"{slot}: {', '.join(words)}" for slot, words in _without_repeats(offered)]
        if self.game.final_verb and "answer" in offered:
            lines.append('To end the game, type "answer" and one of the answers.')
        return "\n".join(["On offer now:", *lines])

    def help(self) -> str:
        return f"Type one command a turn. {self.offer()}\nAlso: look, inventory, goal and help."

    def read(self, text: object) -> Reading:
        command = command_in(text) if isinstance(text, str) else ""
        if not command:
            return self._complaint("I beg your pardon?", [])
        if len(command) > MOST_CHARACTERS:
            return self._complaint(f"A command has at most {MOST_CHARACTERS} characters.", [])
        offered = self.whole_commands()
        if exact := [each for each in offered if each == text] or [each for each in offered if each.lower() == command]:
            return self._offered(exact[0])
        words = standard_words(command.replace(":", " ")) or [command]
        if _SEVERAL.search(command):
            return self._complaint("Give one command at a time.", words)
        asides: dict[str, Callable[[], str]] = {"goal": self.objective, "help": self.help}
        return Reading(None, asides[command]()) if command in asides else self._interpret(words)

    def _offered(self, command: str) -> Reading:
        return Reading(self.game.action_from(command))

    def _interpret(self, words: list[str]) -> Reading:
        matches = self._matching(words)
        if len(matches) == 1:
            return self._offered(matches[0])
        if matches:
            return Reading(None, f"Which do you mean: {' or '.join(matches[:_MOST_WORDS])}?", understood=False)
        if words == ["look"]:
            return Reading(None, self.room())
        if action := self._spelt(words):
            return action
        if words == ["inventory"] and (inventory := self.inventory()):
            return Reading(None, inventory)
        offered = self.game.words_on_offer()
        verbs = {each.split()[0] for each in next(iter(offered.values()))}
        why = "That cannot be done here." if words[0] in verbs else "That is not a command of this game."
        return self._complaint(why, words)

    def _matching(self, words: list[str]) -> list[str]:
        """The whole commands that have the typed words in their order. Those that add no word come alone."""
        verb, *rest = (_LINKS.get(word, word) for word in words if word not in ARTICLES or word == words[0])
        verb = "insert" if verb == "put" and "into" in rest else verb
        matches = []
        for command in dict.fromkeys(self.whole_commands() or self.game.working_commands()):
            own_verb, *own = command.lower().split()
            if [own_verb, *own] in (words, [verb, *rest]):
                return [command]
            remaining = iter(own)
            if own_verb == verb and rest and all(word in remaining for word in rest):
                matches.append(command)
        return matches

    def _spelt(self, words: list[str]) -> Reading | None:
        """In a game of words: the command as typed, without a source or tool that the game picks, or as an answer."""
        if self.whole_commands() or self.game.working_commands() or words == [self.game.final_verb]:
            return None
        end = next((place for place, word in enumerate(words) if word in ("from", "with")), len(words))
        is_answer = len(words) == 1 and words[0] in self.game.words_on_offer().get("answer", ())
        for attempt in (words, ["answer", *words] if is_answer else words[:end]):
            try:
                action = self.game.action_from(" ".join(attempt))
            except UsageError:
                continue
            return Reading(action)
        return None

    def _complaint(self, why: str, words: list[str]) -> Reading:
        if offered := self.whole_commands():
            near = get_close_matches(" ".join(words), offered, _MOST_SUGGESTIONS, cutoff=0)
            advice = f"Commands that would work include: {', '.join(near)}."
        else:
            slots = _without_repeats(self.game.words_on_offer())
            advice = " ".join(f"{slot.capitalize()}: {', '.join(each[:_MOST_WORDS])}." for slot, each in slots)
        return Reading(None, f"{why}\n\n{advice} Type help for more.", understood=False)


class CompiledDialogue(Dialogue):
    """A game of `tw-make`, whose texts are at hand as it prints them."""

    game: TwMakeEnv

    def objective(self) -> str:
        return self.game.objective

    def room(self) -> str:
        return self.game.turn.description

    def reply(self) -> str:
        return self.game.turn.feedback

    def inventory(self) -> str:
        return self.game.turn.inventory


class ParsingDialogue(CompiledDialogue):
    """A game that the native engine knows. The state changes only through the commands on offer."""

    def __init__(self, game: TwMakeEnv) -> None:
        super().__init__(game)
        self._question: parser.NotUnderstood | None = None  # which the next command may answer
        self._idle_turns = 0  # that the compiled game would have counted
        self._has_own_preface = False

    def read(self, text: object) -> Reading:
        question, self._has_own_preface = self._question, False
        reading = super().read(text)
        if self._question is question:
            self._question = None
        return reading

    def reply(self) -> str:
        feedback = self.game.turn.feedback
        feedback = _CLARIFICATION.sub("", feedback) if self._has_own_preface else feedback
        if self._idle_turns:
            return _TURN_COUNT.sub(lambda m: f"{int(m[1]) + self._idle_turns} turn{'' if m[3] else 's'}", feedback)
        return feedback

    def _interpret(self, words: list[str]) -> Reading:
        if self.game.engine is None:
            return super()._interpret(words)
        if words == ["wait"]:
            return self._idly("Time passes.")
        if self._question and words[0] not in parser.VERBS:
            words = [*self._question.before, *words, *self._question.after]
        try:
            return self._carry_out(self.game.engine, words)
        except parser.NotUnderstood as doubt:
            if not doubt.before:
                return self._complaint(str(doubt), words)
            self._question = doubt
            return Reading(None, str(doubt), understood=False)

    def _carry_out(self, engine: NativeEngine, words: list[str]) -> Reading:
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
        return Reading(None, reply)


def _without_repeats(offered: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """Slots that offer the same words are listed once."""
    slots = {tuple(words): slot for slot, words in reversed(offered.items()) if words}
    return [(slot, words) for slot, words in offered.items() if slots.get(tuple(words)) == slot]

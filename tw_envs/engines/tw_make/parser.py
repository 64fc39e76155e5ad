"""Reads one typed command as the compiled game's parser would. It changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from ...text.typed import ARTICLES, DIRECTIONS
from .game import CUT_BY, DOOR, INVENTORY, Action
from .nouns import called, clarification, in_sight
from .state import State
from .wording import the

_UNSEEN = "You can't see any such thing."
_COOKING_VERBS = {"cook", "drink", "prepare", *CUT_BY}
_ONE_NOUN = {"examine", "take", "drop", "open", "close", "eat", "drink"}
_NEED_A_TOOL = {"lock", "unlock", "cook", *CUT_BY}
# For a typed verb, what each preposition makes of it.
_TWO_NOUNS = {
    "take": {"from": "take", "off": "take"},
    "put": dict.fromkeys(("in", "inside", "into"), "insert") | dict.fromkeys(("on", "onto"), "put"),
    "insert": dict.fromkeys(("in", "into"), "insert"),
    "drop": dict.fromkeys(("in", "into"), "insert") | dict.fromkeys(("on", "onto"), "put"),
    "open": {"with": "unlock"},
    "lock": {"with": "lock"},
    "unlock": {"with": "unlock"},
    "cook": dict.fromkeys(("with", "in", "on", "using"), "cook"),
} | {verb: dict.fromkeys(("with", "using"), verb) for verb in CUT_BY}
_WANTS_HELD = {("drop", 0), ("eat", 0), ("lock", 1), ("unlock", 1)}  # the verb, and which of its nouns
VERBS = frozenset({"go", "look", "inventory", "prepare", "cut", *_ONE_NOUN, *_TWO_NOUNS})


class Parsed(NamedTuple):
    action: Action
    preface: str = ""  # in which the parser tells what it took the player to mean


class NotUnderstood(Exception):
    """The message is the parser's reply. Where that is a question, an answer goes between `before` and `after`."""

    def __init__(self, reply: str, before: Sequence[str] = (), after: Sequence[str] = ()) -> None:
        super().__init__(reply)
        self.before, self.after = list(before), list(after)


def parse(state: State, words: list[str]) -> Parsed:
    """`words` start with a standard verb. Raises `NotUnderstood`."""
    verb, *rest = words
    if verb not in VERBS or (verb in _COOKING_VERBS | {"cut"} and not state.game.logic.cooking):
        raise NotUnderstood("That's not a verb I recognise.")
    if verb == "cut":
        raise NotUnderstood("You need to specify how you want to cut it. Either slice, dice, or chop it.")
    if words in (["look"], ["inventory"], ["prepare", "meal"]):
        return Parsed(Action(verb))
    if verb == "go":
        if len(rest) == 1 and rest[0] in DIRECTIONS:
            return Parsed(Action(verb, rest[0]))
        raise NotUnderstood("You'll have to say which compass direction to go in.")
    if verb in ("inventory", "prepare"):
        raise NotUnderstood("I didn't understand that sentence.")
    if not rest:
        raise NotUnderstood(f"What do you want to {verb}?", words)
    if verb == "take" and rest in (["all"], ["everything"]):
        raise NotUnderstood("You have to be more specific!")
    return _Sentence(state, words).parsed()


class _Sentence:
    """A verb with one noun, or with two and a preposition between them."""

    def __init__(self, state: State, words: list[str]) -> None:
        self.state, self.words, self.verb = state, words, words[0]
        prepositions = _TWO_NOUNS.get(self.verb, {})
        self.cut = next((place for place in range(2, len(words)) if words[place] in prepositions), len(words))
        self.preposition = words[self.cut] if self.cut < len(words) else "with"
        if self.cut < len(words):
            self.verb = prepositions[self.preposition]

    def parsed(self) -> Parsed:
        state, verb, words = self.state, self.verb, self.words
        first, second = self._fitting(words[1 : self.cut], 0), self._fitting(words[self.cut + 1 :], 1)
        names_second, holder = self.cut + 1 < len(words), ""
        if second and verb in ("take", "put", "insert"):  # the parser looks ahead to the second noun
            holder = self._likeliest(second, 1, [""])[0]
            first = [thing for thing in first if verb != "take" or state.places[thing] == holder]
        if not first:
            raise NotUnderstood(_UNSEEN)
        noun = self._choose(first, 0, second or [""], holder)
        if self.cut == len(words) and verb in _ONE_NOUN:
            return Parsed(Action(verb, noun), clarification(state, [first], [noun], ""))
        if names_second:
            if not second:
                raise NotUnderstood(_UNSEEN)
            other = self._choose(second, 1, [noun])
            preface = clarification(state, [first, second], [noun, other], self.preposition)
            return Parsed(Action(verb, noun, other), preface)
        return self._with_inferred_tool(noun, is_in_doubt=len(first) > 1)

    def _with_inferred_tool(self, noun: str, is_in_doubt: bool) -> Parsed:
        state, verb, ends_in_preposition = self.state, self.verb, self.cut < len(self.words)
        preposition = self.preposition if ends_in_preposition else {"put": "on", "insert": "in"}.get(verb, "with")
        tools = self._likeliest(in_sight(state), 1, [noun]) if verb in _NEED_A_TOOL else []
        if len(tools) != 1:
            question = f"What do you want to {self.words[0]} {the(state, noun)} {preposition}?"
            raise NotUnderstood(question, [*self.words[: self.cut], preposition])
        said = [the(state, noun)] * is_in_doubt + [preposition] * (is_in_doubt or not ends_in_preposition)
        return Parsed(Action(verb, noun, tools[0]), f"({' '.join([*said, the(state, tools[0])])})\n")

    def _fitting(self, phrase: list[str], place: int) -> list[str]:
        if phrase and phrase[0] in ARTICLES and not called(self.state, " ".join(phrase)):
            phrase = phrase[1:]
        things = called(self.state, " ".join(phrase)) if phrase else []
        if self.verb in ("eat", "lock", "unlock") and (self.verb, place) in _WANTS_HELD:  # it looks in hand first
            things.sort(key=lambda thing: thing not in self.state.held)
        return things

    def _choose(self, things: list[str], place: int, partners: list[str], holder: str = "") -> str:
        best = self._likeliest(things, place, partners, holder)
        if len(best) == 1:
            return best[0]
        *others, last = (the(self.state, thing) for thing in things)
        start = self.cut + 1 if place else 1
        after = self.words[start + (self.words[start] in ARTICLES and not called(self.state, self.words[start])) :]
        raise NotUnderstood(f"Which do you mean, {', '.join(others)} or {last}?", self.words[:start], after)

    def _likeliest(self, things: list[str], place: int, partners: list[str], holder: str = "") -> list[str]:
        """The things that Inform scores highest as the first or second noun."""
        state = self.state
        if holder:
            apt = [thing for thing in things if thing != holder]
        else:
            apt = [thing for thing in things if (self.verb, place) in _WANTS_HELD and thing in state.held]
        if len(apt) == 1:
            return apt
        scores = {}
        for thing in things:
            pairs = ((partner, thing) if place else (thing, partner) for partner in partners)
            is_held = state.places[thing] == INVENTORY
            stands_here = state.places[thing] == state.room or state.game.things[thing].kind == DOOR
            nearness = (is_held or stands_here) + (stands_here if self.verb == "take" else is_held)
            scores[thing] = (thing in apt) + max(self._likelihood(*pair) for pair in pairs), nearness
        return [thing for thing in things if scores[thing] == max(scores.values())]

    def _likelihood(self, noun: str, second: str) -> int:
        """TextWorld's "Does the player mean" rules, from 0 for very unlikely to 4 for very likely."""
        state, command = self.state, " ".join(self.words)
        if second in state.held and (
            self.verb == "cook" or (self.verb in CUT_BY and "sharp" not in state.traits[second])
        ):
            return 0
        named = [state.game.things[thing].name.lower() in command for thing in (noun, second) if thing]
        return 2 + len(named) if all(named) else 2

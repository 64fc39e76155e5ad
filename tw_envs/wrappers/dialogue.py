"""Turns a typed command into one of the game's actions, and the game's answer into text."""

import re
from difflib import get_close_matches
from itertools import takewhile
from typing import NamedTuple

from ..common.checks import UsageError
from ..core.base_env import Action, TextGameEnv
from ..core.spaces import WordSpace
from ..core.world_env import WorldEnv
from ..text.replies import bare
from ..text.typed import ARTICLES, MOST_CHARACTERS, standard_words

_MOST_SUGGESTIONS, _MOST_WORDS = 4, 12
_SEVERAL = re.compile(r"[\n,;]|(?<!\bdr)(?<!\bmr)(?<!\bms)(?<!\bmrs)(?<!\bst)\.| then | and ")
_LINKS = {"in": "into", "inside": "into", "onto": "on", "using": "with", "off": "from"}
_BEFORE_SECOND_THING = {*_LINKS, *_LINKS.values()}
_ANSWER = re.compile(r"(?:(?:the|my) )?(?:final )?answer(?: is)?:? +(.+)", re.S)
_HOW_TO_ANSWER = 'To end the game, type "answer" and one of the answers.'


class Reading(NamedTuple):
    """What a typed command comes to."""

    action: Action | None  # None spends the turn idly
    text: str = ""  # goes before the game's reply, or in its place where there is no action
    understood: bool = True


class Dialogue:
    """One episode of any game. It matches the typed words against the commands or words on offer."""

    def __init__(self, game: TextGameEnv) -> None:
        self.game = game
        self._goal, self._objective = "", ""

    def objective(self) -> str:
        if self._goal is not self.game.goal:
            self._goal, self._objective = self.game.goal, self.game.sections()[0]
        return self._objective

    def opening(self) -> str:
        return f"{self.objective()}\n\n{self.room()}".strip()

    def room(self) -> str:
        return _titled(self.game.sections()[2])

    def reply(self) -> str:
        """To the action that the game has just taken."""
        *_, room, feedback = self.game.sections()
        return feedback or _titled(room)

    def inventory(self) -> str | None:
        """For a game that has no command for it."""
        return self.game.vocabulary.unpack(self.game.engine.inventory()) if isinstance(self.game, WorldEnv) else None

    def whole_commands(self) -> list[str]:
        return self.game.words_on_offer().get("command", [])

    def offer(self) -> str:
        lines = [f"{slot}: {', '.join(words)}" for slot, words in _without_repeats(self.game.words_on_offer())]
        return "\n".join(["On offer now:", *lines])

    def help(self) -> str:
        asides = "look, goal and help" if self.inventory() is None else "look, inventory, goal and help"
        return f"Type one command a turn. {self.offer()}\nAlso: {asides}."

    def standing(self) -> dict[str, bool]:
        """What each `info` tells besides what all games do."""
        return {}

    def read(self, command: str) -> Reading:
        """What is on offer comes first, as it is written: it may have any mark, and any verb that is ours too."""
        lower = bare(command).lower()
        if reading := lower and self._literally(command, lower):
            return reading
        if not lower:
            return self._complaint("I beg your pardon?", [])
        if len(lower) > MOST_CHARACTERS:
            return self._complaint(f"A command has at most {MOST_CHARACTERS} characters.", [])
        if answer := _ANSWER.fullmatch(lower):
            return self._answer(answer[1])
        words = standard_words(lower.replace(":", " ")) or [lower]
        if _SEVERAL.search(lower):
            return self._complaint("Give one command at a time.", words)
        if lower in ("goal", "help"):
            return Reading(None, self.objective() if lower == "goal" else self.help())
        typed = lower.split()
        keeps_verb = typed[0] != words[0] and self._is_own_verb(typed[0]) and not self._is_own_verb(words[0])
        return self._interpret(typed if keeps_verb else words)  # a game's own `read` is not our `examine`

    def _literally(self, command: str, lower: str) -> Reading | None:
        offered = self.whole_commands()
        same = [command] if command in offered else [each for each in offered if lower in _spellings(each)]
        return self._offered(same[0]) if same else None

    def _is_own_verb(self, verb: str) -> bool:
        return any(each.lower().partition(" ")[0] == verb for each in self.whole_commands())

    def _answer(self, answer: str) -> Reading:
        """Where the game asks nothing, a model's answer is its command."""
        return self._literally(answer, f"answer {answer}") or self.read(answer)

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
        if words == ["inventory"] and (inventory := self.inventory()):
            return Reading(None, inventory)
        return self._complaint(self._why_not(words), words)

    def _why_not(self, words: list[str]) -> str:
        """It says nothing of the world, which only the game knows."""
        return "That matches no command that is on offer now."

    def _matching(self, words: list[str]) -> list[str]:
        """The whole commands that have the typed words in their order. Those that add no word come alone.

        The first thing must be the command's first: `take chest` does not take something from the chest.
        """
        verb, *rest = (_LINKS.get(word, word) for word in words if word not in ARTICLES or word == words[0])
        verb = "insert" if verb == "put" and "into" in rest else verb
        matches = []
        for command in dict.fromkeys(self.whole_commands() or self.game.working_commands()):
            own_verb, *own = command.lower().split() or [""]
            if [own_verb, *own] in (words, [verb, *rest]):
                return [command]
            remaining = iter(named := [_LINKS.get(word, word) for word in own])
            first_thing = [*named[:1], *takewhile(lambda word: word not in _BEFORE_SECOND_THING, named[1:])]
            if own_verb == verb and rest and rest[0] in first_thing and all(word in remaining for word in rest):
                matches.append(command)
        return matches

    def _complaint(self, why: str, words: list[str]) -> Reading:
        if offered := self.whole_commands():
            near = get_close_matches(" ".join(words), offered, _MOST_SUGGESTIONS, cutoff=0)
            advice = f"Commands on offer include: {', '.join(near)}."
        else:
            slots = _without_repeats(self.game.words_on_offer())
            advice = " ".join(f"{slot.capitalize()}: {_some(each)}." for slot, each in slots)
        return Reading(None, f"{why}\n\n{advice} Type help for more.", understood=False)


class WordDialogue(Dialogue):
    """A game whose action has a word for each slot."""

    def whole_commands(self) -> list[str]:
        return []

    def _literally(self, command: str, lower: str) -> Reading | None:
        action = self._spelt(lower)
        if action is None:
            return None
        working = self.game.working_commands()
        return Reading(action) if not working or self.game.command_from(action) in working else None

    def _is_own_verb(self, verb: str) -> bool:
        space = self.game.action_space
        return isinstance(space, WordSpace) and verb in next(iter(space.slots.values()))

    def _interpret(self, words: list[str]) -> Reading:
        if self.game.working_commands():
            return super()._interpret(words)
        if (action := self._spelt(" ".join(words))) is not None:
            return Reading(action)
        return self._without_second_thing(words) or super()._interpret(words)

    def _without_second_thing(self, words: list[str]) -> Reading | None:
        """The game picks the tool or the holder itself, and perhaps another than was named, so the reply says so."""
        end = next((place for place in range(2, len(words) - 1) if words[place] in _BEFORE_SECOND_THING), None)
        if end is None:
            return None
        link = _LINKS.get(words[end], words[end])
        verb = {"into": "insert", "on": "put"}.get(link, words[0]) if words[0] in ("put", "insert") else words[0]
        if (action := self._spelt(" ".join([verb, *words[1:end]]))) is None:
            return None
        played = self.game.command_from(action)
        return Reading(action, f'(Played as "{played}": the game picks any tool or place itself.)\n')

    def _why_not(self, words: list[str]) -> str:
        if self.game.working_commands():
            return "That matches no command that works here now."
        return "I did not understand that." if self._is_own_verb(words[0]) else "That is not a command of this game."

    def _spelt(self, command: str) -> Action | None:
        try:
            return self.game.action_from(command)
        except UsageError:
            return None


class QuestionDialogue(WordDialogue):
    """A game of words that ends with an answer, for which the action has a slot. Only the player gives one."""

    def __init__(self, game: TextGameEnv) -> None:
        super().__init__(game)
        self._has_answered = False

    def offer(self) -> str:
        return f"{super().offer()}\n{_HOW_TO_ANSWER}"

    def standing(self) -> dict[str, bool]:
        return {"answered": self._has_answered}

    def read(self, command: str) -> Reading:
        reading = super().read(command)
        self._has_answered = reading.action is not None and self._is_answer(reading.action)
        # On the last turn the game reads the answer's slot whatever the verb, and the idle action's is never right.
        if not self._has_answered and self.game.steps + 1 >= self.game.max_steps:
            return Reading(None, "No turn is left, and you have given no answer.", reading.understood)
        return reading

    def _is_answer(self, action: Action) -> bool:
        return self.game.command_from(action).partition(" ")[0] in ("answer", self.game.final_verb)

    def _literally(self, command: str, lower: str) -> Reading | None:
        if lower.partition(" ")[0] in ("answer", self.game.final_verb):
            return None
        return super()._literally(command, lower)

    def _answer(self, answer: str) -> Reading:
        words = [word for word in answer.split() if word not in ("in", "on", "my", *ARTICLES)]
        if " ".join(words) in self.game.words_on_offer()["answer"]:
            return self._offered(" ".join(["answer", *words]))
        if (reading := super().read(answer)).understood:
            return reading
        return Reading(None, f"The answers are: {', '.join(self.game.words_on_offer()['answer'])}.", understood=False)

    def _interpret(self, words: list[str]) -> Reading:
        verb, *rest = words
        if verb in ("answer", self.game.final_verb):
            waited = Reading(None, f"Time passes. {_HOW_TO_ANSWER}", understood=verb != "answer")
            return self._answer(" ".join(rest)) if rest else waited
        reading, named = super()._interpret(words), " ".join(word for word in words if word not in ARTICLES)
        is_bare_answer = not reading.understood and named in self.game.words_on_offer()["answer"]
        return self._answer(named) if is_bare_answer else reading


def _spellings(command: str) -> tuple[str, str]:
    lower = bare(command).lower()
    return lower, lower.replace(":", "")  # a colon goes when "Answer: yes" is read as a label


def _titled(room: str) -> str:
    return room.replace(" =- ", " =-\n", 1)


def _some(words: list[str]) -> str:
    return ", ".join(words[:_MOST_WORDS]) + " and others" * (len(words) > _MOST_WORDS)


def _without_repeats(offered: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """Slots that offer the same words are listed once."""
    slots = {tuple(words): slot for slot, words in reversed(offered.items()) if words}
    return [(slot, words) for slot, words in offered.items() if slots.get(tuple(words)) == slot]

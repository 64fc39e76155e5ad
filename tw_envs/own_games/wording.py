"""The words that a game of `tw-make` can print."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import resources
from itertools import combinations_with_replacement

from ..engines.tw_make.game import UnknownGame
from ..engines.tw_make.loading import Json, objective_of
from ..engines.tw_make.logic import recognise
from ..engines.tw_make.wording import in_words
from ..text.grammar import house_rules, textworld_folder
from ..text.tokenizer import tokenize

# A number beyond these limits is read digit by digit.
MOST_TURNS = 1_000
_MOST_SCORES, _MOST_REWARDS, _MOST_AT_ONCE = 2_000, 30, 3
MARKUP, SAYING = re.compile(r"\[[^]]*\]"), re.compile(r'\bsay\s+"([^"]*)"')
_INFORM_RULES = "thirdparty/inform7-*/share/inform7/Internal/Extensions/Graham Nelson/Standard Rules.i7x"
_INFORM_REPLY = re.compile(r'"([^"]*)" \([A-Z]\)')
_REFUSALS = """
You're carrying too many things already. You still miss something. Something still needs to be cooked or cut.
You drink, slice, dice, chop. turn(s). You can't go that way.
That's already open. That doesn't seem to fit the lock.
"""


def written_words(data: Json) -> set[str]:
    """Those of a game's objective, names and descriptions."""
    texts = [info.get(key) or "" for _, info in data["infos"] for key in ("name", "desc")]
    return _words([data["objective"] or "", *texts])


@cache
def common_words() -> frozenset[str]:
    """What any game may print: TextWorld's grammars and rules, its replies, and small numbers."""
    texts, package = [resources.files(__package__).joinpath("replies.txt").read_text("utf-8")], textworld_folder()
    for file in (*package.rglob("*.twg"), *package.rglob("*.twl")):
        texts += [
            line.partition(":")[2] if file.suffix == ".twg" else line for line in file.read_text("utf-8").splitlines()
        ]
    return frozenset(_words(texts) | {str(number) for number in range(101)})


def own_words(data: Json) -> set[str]:
    """All that this game prints beyond TextWorld's usual replies: its texts, its scores and what its rules say."""
    texts = [objective_of(data), *SAYING.findall(data["KB"]["logic"])]
    texts += [info.get(key) or "" for _, info in data["infos"] for key in ("name", "desc", "indefinite", "definite")]
    texts = [MARKUP.sub(" ", text) for text in texts]
    scores = {0}  # any sum of rewards may be the score
    for quest in data["quests"]:
        for _ in range(MOST_TURNS if quest.get("repeatable") else 1):
            if quest["win_events"] and len(scores) < _MOST_SCORES:
                scores |= {score + int(quest["reward"]) for score in scores}
    rewards = sorted({0, *(int(quest["reward"]) for quest in data["quests"])})[:_MOST_REWARDS]
    gains = map(sum, combinations_with_replacement(rewards, _MOST_AT_ONCE))  # which a turn reports in words
    texts += [*map(str, scores), *(in_words(gain) for gain in gains if gain in scores)]
    texts += [str(sum(quest["reward"] for quest in data["quests"]))]
    return {word for text in texts for word in tokenize(text)} | _words_of_unknown_rules(data["KB"]["logic"])


@lru_cache(maxsize=16)
def _words_of_unknown_rules(logic: str) -> set[str]:
    """Their commands, and the replies of Inform's own actions, on which they may draw."""
    with suppress(UnknownGame):
        recognise(logic)
        return set()
    library = [file.read_text("utf-8") for file in textworld_folder().glob(_INFORM_RULES)]
    words = _words([logic, *(reply for rules in library for reply in _INFORM_REPLY.findall(rules))])
    return words | {f"{word}s" for word in words if word.isalpha()}  # Inform conjugates its verbs


@cache
def challenge_words() -> frozenset[str]:
    """What other games of the challenges may print: the names in their generators, rare replies and turn counts."""
    texts = []
    for generator in (textworld_folder() / "challenges").glob("tw_*/*.py"):
        tree = ast.parse(generator.read_bytes())
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings)
        texts += [node.value for node in constants if isinstance(node.value, str)]
    numbers = [*map(in_words, [*range(101), 1000]), *map(str, range(MOST_TURNS + 2))]
    # Two openings speak of rooms in the plural, as in "You've seen better pantrys".
    rooms = [text for text in texts if text.isalpha()]
    rooms += [name for symbol, names in house_rules().items() if "_(r)" in symbol for name in names]
    return frozenset(_words([*texts, _REFUSALS, *numbers, *(f"{room}s" for room in rooms)]))


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in tokenize(text) if "_" not in word}

"""What a game needs of token spaces, read without the cost of loading it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ...common.checks import FilePath
from ...text.tokenizer import tokenize
from .game import NOTHING_HAPPENS
from .loading import names_of, refusals_of, shared_rules
from .rules import Rules

_DECLARED = re.compile(r":objects([^)]*)")
_SLOT = re.compile(r"\[.*?\]|\{.*?\}")
_OTHER_COMMANDS, _STOCK_PHRASES = 16, 32


class Needs(NamedTuple):
    """The sizes hold any state of a game with ALFWorld's rules. Other rules can offer more commands."""

    words: frozenset[str]  # of the wording and the task
    names: frozenset[str]  # the words of the things' names
    max_commands: int
    command_length: int
    text_length: int
    goal_length: int


def survey(path: FilePath, data: Mapping[str, Any]) -> Needs:
    """`data` is what `read_file` gave for the `path`."""
    with refusals_of(path):
        rules, task = shared_rules(data)
    problem = data["pddl_problem"].lower()
    declared = set((_DECLARED.search(problem) or ["", ""])[1].split())
    ids = [each for each in declared if "_bar_" in each] or declared
    names = list(map(_tokens, names_of(ids).values()))
    longest_name = max(map(len, names), default=1)
    wording, longest_sentence, (fixed, slots) = _wording(rules)
    task_words = tokenize(task)

    # No action adds to the number of placements, and one that is taken up leaves a hand too full to take more.
    counts = [problem.count(f"({predicate} ") for predicate in ("receptacleatlocation", "inreceptacle")]
    commands, listed = (sum(counts), max(counts)) if any(counts) else (len(names), len(names))
    command_length = fixed + slots * longest_name
    text_length = command_length + max(listed * (longest_name + 2), longest_sentence) + _STOCK_PHRASES
    goal_length = len(task_words) if task else longest_sentence
    sizes = commands + _OTHER_COMMANDS, command_length, text_length, goal_length
    return Needs(wording.union(task_words), frozenset().union(*names), *sizes)


@lru_cache(maxsize=4096)
def _tokens(name: str) -> list[str]:
    return tokenize(name)


@lru_cache(maxsize=64)
def _wording(rules: Rules) -> tuple[frozenset[str], int, tuple[int, int]]:
    """All its words, the most tokens in one piece, and the most fixed tokens and names in a command."""
    pieces = list(map(tokenize, {*rules.words, NOTHING_HAPPENS}))
    templates = [rules.phrasings[action.schema.name].template for action in rules.actions] or [""]
    fixed = max(len(tokenize(_SLOT.sub(" ", each))) for each in templates)
    slots = max(len(_SLOT.findall(each)) for each in templates)
    return frozenset().union(*pieces), max(map(len, pieces)), (fixed, slots)

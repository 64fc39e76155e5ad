"""Compares a `.json` with the Inform source that its game was compiled from, which shows more than the story does."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from .game import OPPOSITES
from .loading import Json

_CONSTANTS = frozenset({"P", "I", "RECIPE"})
_PREDICATE = re.compile(r'^\s*(\w+)\(([^)]*)\)\s*::\s*"(.*?)"', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_STATEMENT = re.compile(r'^(?!.*(?:"| are |RECIPE))((?:The|\w+ of) .*\b\w+_\d+\b.*)\.$', re.MULTILINE)
_EVENT = re.compile(r"else if (.*):\s+(?:end the story; \[Lost\]|increase the score by (-?\d+); \[Quest completed\])")


def difference(source: str, data: Json) -> str | None:
    """A fact of the start, or a quest's condition, that only one of the two has. The rules must be known ones."""
    source, logic = _QUOTED.sub('""', source), data["KB"]["logic"]
    if differing := set(_STATEMENT.findall(source)) ^ set(_start(data)):
        return min(differing)
    theirs = Counter((_parts(condition.split(" and ")), reward) for condition, reward in _EVENT.findall(source))
    ours = Counter(
        (_parts(_sentence(fact, logic) for fact in event["condition"]["preconditions"]), reward)
        for quest in data["quests"]
        for key, reward in (("fail_events", ""), ("win_events", str(quest["reward"])))
        for event in quest[key]
    )
    return min((" and ".join(parts) for parts, _ in (ours - theirs) + (theirs - ours)), default=None)


def _parts(sentences: Iterable[str]) -> tuple[str, ...]:
    """TextWorld adds that what is closed is unlocked."""
    return tuple(sorted({each for each in sentences if each and not each.endswith(" is unlocked")}))


def _start(data: Json) -> Iterator[str]:
    facts = [(fact, [argument["name"] for argument in fact["arguments"]]) for fact in data["world"]]
    doors = {(names[0], names[2]): names[1] for fact, names in facts if fact["name"] == "link"}
    for fact, names in facts:
        if (way := fact["name"].removesuffix("_of")) in OPPOSITES and (door := doors.get((names[1], names[0]))):
            yield f"{way} of {names[1]} and {OPPOSITES[way]} of {names[0]} is a door called {door}"
        elif "RECIPE" not in names:
            sentence = _sentence(fact, data["KB"]["logic"])
            if sentence and not sentence.startswith("When"):  # a free slot is a rule, and no statement
                yield sentence


def _sentence(fact: Json, logic: str) -> str:
    names = [argument["name"] for argument in fact["arguments"]]
    parameters, template = _templates(logic).get((fact["name"], _CONSTANTS.intersection(names)), ([], ""))
    return template.format_map(dict(zip(parameters, names, strict=False)))


@lru_cache(maxsize=16)
def _templates(logic: str) -> dict[tuple[str, frozenset[str]], tuple[list[str], str]]:
    """In the known rules, a predicate's wording depends only on the constants among its arguments."""
    listed = ((name, given.split(", "), template) for name, given, template in _PREDICATE.findall(logic))
    return {(name, _CONSTANTS.intersection(given)): (given, template) for name, given, template in listed if template}

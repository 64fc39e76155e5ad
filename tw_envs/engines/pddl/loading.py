"""From a `.tw-pddl` file to a game."""

import hashlib
import json
import os
import stat
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...common.checks import FilePath, UsageError
from .domain import Domain
from .game import PddlGame
from .grammar import without_task
from .queries import Fact, Tables
from .rules import Rules
from .syntax import Expression, Unplayable, sections_of, typed_names, unknown

MOST_BYTES = 2_000_000  # fifteen times ALFWorld's largest
_PARTS = ("pddl_domain", "grammar", "pddl_problem")
_ESCAPES = {"_minus_": "-", "_plus_": "+", "_dot_": ".", "_comma_": ","}
_FEW_FACTS = 8


def load_game(path: FilePath, digest: str | None = None) -> PddlGame:
    """The game in a file, which is read once for as long as it stays the same. With a `digest`, only that game."""
    status = _status(path)
    game = _load(os.fspath(path), status.st_ino, status.st_mtime_ns, status.st_size)
    if digest not in (None, game.digest):
        raise UsageError(f"{path} has changed since the game was saved: put the earlier file back.")
    return game


def read_file(path: FilePath) -> tuple[dict[str, Any], str]:
    """A file's JSON, which has a domain, a grammar and a problem, and the digest of its content."""
    _status(path)
    content = Path(path).read_bytes()
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is cut off, or is no .tw-pddl game, as it is not JSON: get it anew.") from None
    if lacking := [part for part in _PARTS if not (isinstance(data, dict) and isinstance(data.get(part), str))]:
        raise UsageError(f"{path} is no .tw-pddl game, as it has no {lacking[0]!r}: leave it out.")
    return data, hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def refusals_of(path: FilePath) -> Iterator[None]:
    """Names the file in whatever the engine refuses."""
    try:
        yield
    except Unplayable as error:
        raise UsageError(f"{path} {error}: leave it out.") from None
    except (RecursionError, SyntaxError, MemoryError):  # the limits of Python's compiler
        raise UsageError(f"{path} has rules that are too intricate for the engine: leave it out.") from None


def shared_rules(data: Mapping[str, Any], crowded: frozenset[str] = frozenset()) -> tuple[Rules, str]:
    """The rules in a file's JSON, and its task."""
    grammar, task = without_task(data["grammar"])
    return _rules(data["pddl_domain"], grammar, crowded), task


def names_of(ids: Collection[str]) -> dict[str, str]:
    """ALFWorld's names, such as `mug 2`: things are numbered within their kind, counting down the sorted ids."""
    if not any("_bar_" in each for each in ids):
        return {each: each for each in ids}
    names, counts = {}, Counter[str]()
    for each in sorted(ids, reverse=True):
        kind, bar, _ = each.partition("_bar_")
        if "_" in kind:
            for escape, mark in _ESCAPES.items():
                kind = kind.replace(escape, mark)
        if bar:
            kind += "basin" * ("basin" in each)
            counts[kind] += 1
        names[each] = sys.intern(f"{kind} {counts[kind] if bar else ''}")
    return names


def _status(path: FilePath) -> os.stat_result:
    try:
        status = os.stat(path)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"{path} is not a file: name a game.tw-pddl.")
    if status.st_size > MOST_BYTES:
        raise UsageError(f"{path} has {status.st_size:,} bytes, and a game has at most {MOST_BYTES:,}: leave it out.")
    return status


@lru_cache(maxsize=8192)  # twice all of ALFWorld
def _load(path: str, *version: int) -> PddlGame:
    data, digest = read_file(path)
    with refusals_of(path):
        game = _game(Path(path), data, digest)
        game.start, game.objective  # noqa: B018 - so that a game that cannot be worded fails here
    return game


_domain = lru_cache(maxsize=16)(Domain)


@lru_cache(maxsize=64)
def _rules(domain: str, grammar: str, crowded: frozenset[str]) -> Rules:
    return Rules(_domain(domain), grammar, crowded)


@lru_cache(maxsize=2**17)
def _shared(fact: Fact) -> Fact:
    """One tuple for all the games that have the fact."""
    return fact


def _game(path: Path, data: Mapping[str, Any], digest: str) -> PddlGame:
    domain = _domain(data["pddl_domain"])
    types, stated, goal_expression = _problem(data["pddl_problem"], domain)
    goal, constants = domain.goal(goal_expression)
    mentioned = {each for facts in stated.values() for fact in facts for each in fact}
    if undeclared := mentioned - types.keys():
        raise Unplayable(f"has a fact about {min(undeclared)!r}, which is not among its objects")

    # Numbers follow the sorted ids, since that is the order in which the game lists things.
    ids = sorted(map(sys.intern, mentioned | constants))
    number, names = {each: place for place, each in enumerate(ids)}, names_of(mentioned)
    tables = Tables({f"= {constant}": number[constant] for constant in constants})
    tables[". id"], tables[". name"] = ids, [names.get(each, each) for each in ids]
    tables[". type"] = [sys.intern(types.get(each, "object")) for each in ids]
    members: defaultdict[str, set[Any]] = defaultdict(set)
    for type_name in set(tables[". type"]):
        own = {each for each, found in zip(ids, tables[". type"], strict=True) if found == type_name}
        for ancestor in domain.lineage(type_name):
            members[ancestor] |= own
    for type_name, own in members.items():
        tables[f"- {type_name}"] = frozenset([_shared((number[each],)) for each in own])
    for predicate, facts in stated.items():
        for declared, column in zip(domain.predicates[predicate], zip(*facts, strict=True), strict=True):
            if strangers := set(column) - members[declared]:
                raise Unplayable(f"has a fact {predicate!r} about {min(strangers)!r}, which is no {declared}")
        tables[predicate] = frozenset([_shared(tuple(map(number.__getitem__, fact))) for fact in facts])

    crowded = frozenset(predicate for predicate in domain.fluents if len(tables[predicate]) > _FEW_FACTS)
    rules, tables[". task"] = shared_rules(data, crowded)
    initial = tuple(tables.pop(predicate, frozenset()) for predicate in rules.fluents)
    return PddlGame(path, digest, data.get("walkthrough"), rules, tables, initial, goal, load_game)


def _problem(text: str, domain: Domain) -> tuple[dict[str, str], dict[str, list[list[str]]], Expression]:
    """The type of each object, the facts of each predicate, and the goal."""
    types, stated, goal = dict(domain.constants), defaultdict(list), None
    for section in sections_of(text, "problem"):
        match section:
            case [":objects", *words]:
                types |= typed_names(words)
            case [":init", *facts]:
                for fact in facts:
                    if not isinstance(fact, list) or not fact:
                        unknown(fact)
                    if fact[0] == "=":  # a cost
                        continue
                    if list in map(type, fact) or len(domain.predicates.get(fact[0], tuple(fact))) != len(fact) - 1:
                        unknown(fact)
                    stated[fact[0]].append(fact[1:])
            case [":goal", list(expression)]:
                goal = expression
            case [":domain" | ":requirements" | ":metric", *_]:
                pass
            case _:
                unknown(section)
    if goal is None:
        raise Unplayable("has a PDDL problem without a goal")
    return types, stated, goal

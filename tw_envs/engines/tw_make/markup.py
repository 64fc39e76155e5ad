"""Reads the Inform markup in TextWorld's descriptions."""

import re
from collections.abc import Mapping

from .game import CONTAINERS, DOOR, SUPPORTERS, Choice, Event, Fact, Listing, Naming, Template, UnknownGame

_TAG = re.compile(r"\[([^][]*)\]")
_PLAIN = re.compile(r"[\w \n.,:;!?'()#%&*+=/$-]*", re.ASCII)  # Inform or the interpreter rewrites other characters
_QUOTE = re.compile(r"(?<![A-Za-z])'(?!(?<=^')s(?: |$))|(?<=[A-Za-z])'(?![A-Za-z])")
# Not `[is-are a list ...]`: for an empty list, its verb agrees with whatever Inform happened to print last.
_LISTING = re.compile(r"a list of things (in|on) the (\w+)")
_CONDITIONS = {
    re.compile(r"(?:(?P<of>\w+) is )?open"): ("open", CONTAINERS | {DOOR}),
    re.compile(r"(?:(?P<of>\w+) is )?closed"): ("not open", CONTAINERS | {DOOR}),
    re.compile(r"(?:(?P<of>\w+) is )?locked"): ("locked", CONTAINERS | {DOOR}),
    re.compile(r"there is something in the (?P<of>\w+)"): ("filled", CONTAINERS),
    re.compile(r"(?:the )?(?P<of>\w+) contains nothing"): ("empty", CONTAINERS),
    re.compile(r"there is something on the (?P<of>\w+)"): ("filled", SUPPORTERS),
    re.compile(r"there is nothing on the (?P<of>\w+)"): ("empty", SUPPORTERS),
}


def read_markup(text: str, owner: str, kinds: Mapping[str, str]) -> Template:
    """The description of `owner`. `kinds` has the type of each thing of the game."""
    outside: list[str | Listing | Naming | Choice] = []
    branches: list[tuple[Event, list[str | Listing | Naming | Choice]]] = []
    for index, piece in enumerate([*_TAG.split(text), "end if"]):  # Inform closes a last `if` that is left open
        parts = branches[-1][1] if branches else outside
        keyword, _, condition = piece.partition("if ")
        if index % 2 == 0:
            parts += [_literal(piece)] if piece else []
        elif (keyword == "" and condition and not branches) or (keyword == "else " and branches):
            branches.append((tuple(_fact(clause, owner, kinds) for clause in condition.split(" and ")), []))
        elif piece == "otherwise" and branches:
            branches.append(((), []))
        elif piece == "end if":
            outside += [Choice(tuple((event, tuple(inside)) for event, inside in branches))] if branches else []
            branches = []
        else:
            parts.append(_substitution(piece, owner, kinds))
    return tuple(outside)


def _literal(text: str) -> str:
    if not _PLAIN.fullmatch(text):
        raise UnknownGame(f"has the character {_PLAIN.sub('', text)[0]!r} in a description")
    return _QUOTE.sub('"', text)  # Inform keeps an apostrophe between letters, and in a leading 's


def _fact(clause: str, owner: str, kinds: Mapping[str, str]) -> Fact:
    for pattern, (name, fitting) in _CONDITIONS.items():
        if (match := pattern.fullmatch(clause)) and kinds.get(subject := match["of"] or owner) in fitting:
            return Fact(name, subject)
    raise UnknownGame(f"has the condition [if {clause}] in a description")


def _substitution(tag: str, owner: str, kinds: Mapping[str, str]) -> str | Listing | Naming:
    if tag == "noun" and owner in kinds:
        return Naming(owner)
    if (match := _LISTING.fullmatch(tag)) and kinds.get(match[2]) in (CONTAINERS if match[1] == "in" else SUPPORTERS):
        return Listing(match[2])
    raise UnknownGame(f"has the markup [{tag}] in a description")

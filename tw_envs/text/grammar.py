"""TextWorld's house grammar, read as data and expanded straight into packed tokens."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..common.extras import MissingModuleError
from .vocabulary import Packed, Vocabulary

# Placeholders that an expansion keeps, as private-use characters that no token id reaches.
NAME, NOUN, NOUNS, ADJECTIVE, DIRECTION, STATE, CONTENTS, ROOM, HOLDER, KEY, BAR = map(chr, range(0xE000, 0xE00B))
_PLACEHOLDERS = {
    "(name)": NAME,
    "(name-n)s": NOUNS,
    "(name-n)": NOUN,
    "(name-adj)": ADJECTIVE,
    "(dir)": DIRECTION,
    "(state)": STATE,
    "(contents)": CONTENTS,
    "(r)": ROOM,
    "(c)": HOLDER,
    "(s)": HOLDER,
    "(k)": KEY,
    "|": BAR,  # between the adjective and the noun of a name
}
_PIECE = re.compile("(#[^#]+#|" + "|".join(map(re.escape, _PLACEHOLDERS)) + ")")

Rules = Mapping[str, list[str]]
# An alternative is finished text, or a row of texts and of the rules that go between them.
_Rule = list["Packed | tuple[Packed | _Rule, ...]"]


def parse_rules(source: str) -> dict[str, list[str]]:
    """Read lines of `symbol:this;that`. As in TextWorld, a symbol's last definition counts."""
    rules = {}
    for line in source.splitlines():
        if line.strip() and not line.startswith("#"):
            symbol, _, alternatives = line.partition(":")
            rules[symbol] = [text.strip() for text in alternatives.split(";") if text.strip()]
    return rules


def textworld_folder() -> Path:
    """Where TextWorld is installed. Importing it would take seconds."""
    spec = find_spec("textworld")
    if spec is None or spec.origin is None:
        raise MissingModuleError("The games are worded from TextWorld's grammar: pip install textworld")
    return Path(spec.origin).parent


@cache
def house_rules() -> Rules:
    """The grammar of TextWorld's Coin Collector challenge."""
    folder = textworld_folder() / "challenges/tw_coin_collector/textworld_data/text_grammars"
    files = (folder / f"house_{part}.twg" for part in ("instruction", "obj", "room"))
    return parse_rules("\n".join(file.read_text("utf-8") for file in files))


class Grammar:
    """The house grammar, with a game's own rules laid over it."""

    def __init__(self, vocabulary: Vocabulary, own_rules: str = "") -> None:
        self.rules = {**house_rules(), **parse_rules(own_rules)}
        self._vocabulary = vocabulary
        self._compiled: dict[str, _Rule] = {}

    def expand(self, symbol: str, random: Callable[[], float]) -> Packed:
        return _expand(self._compiled.get(symbol) or self._compile(symbol), random)

    def _compile(self, symbol: str) -> _Rule:
        if symbol not in self._compiled:
            rule = [self._compile_alternative(alternative) for alternative in self.rules[symbol]]
            self._compiled[symbol] = rule[:1] if all(other == rule[0] for other in rule) else rule
        return self._compiled[symbol]

    def _compile_alternative(self, alternative: str) -> Packed | tuple[Packed | _Rule, ...]:
        parts: list[Packed | _Rule] = []
        for piece in _PIECE.split(alternative):
            if not piece.startswith("#"):
                parts.append(_PLACEHOLDERS.get(piece) or self._vocabulary.pack(piece, warn=False))
            elif len(rule := self._compile(piece.strip("#"))) > 1:
                parts.append(rule)
            else:  # a rule that leaves no choice costs no draw
                parts.extend([rule[0]] if isinstance(rule[0], str) else rule[0])
        texts = [part for part in parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(parts) else tuple(filter(None, parts))


def _expand(rule: _Rule, random: Callable[[], float]) -> Packed:
    alternative = rule[int(random() * len(rule))]
    if isinstance(alternative, str):
        return alternative
    text = ""
    for part in alternative:
        text += part if isinstance(part, str) else _expand(part, random)
    return text


class Name:
    """Fills an expansion's name placeholders, turning "a" into "an" where a vowel follows."""

    def __init__(self, vocabulary: Vocabulary, name: str, noun: str, adjective: str) -> None:
        a, an = vocabulary.pack("a"), vocabulary.pack("an")
        self._replacements = []
        for placeholder, text in ((NAME, name), (NOUN, noun), (NOUNS, noun + "s"), (ADJECTIVE, adjective)):
            if text[0] in "aeiou":
                self._replacements.append((a + placeholder, an + placeholder))
            # Few names have a plural in the vocabulary, and the others are never shown with one.
            self._replacements.append((placeholder, vocabulary.pack(text, warn=placeholder != NOUNS)))

    def fill(self, text: Packed) -> Packed:
        for old, new in self._replacements:
            text = text.replace(old, new)
        return text

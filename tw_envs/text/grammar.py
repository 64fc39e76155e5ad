"""TextWorld's house grammar, read as data and expanded straight into packed tokens."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from math import floor
from pathlib import Path

from ..common.extras import MissingModuleError
from .vocabulary import Packed, Vocabulary

# Placeholders that an expansion keeps, as private-use characters that no token id reaches.
NAME, NOUN, NOUNS, ADJECTIVE, DIRECTION, STATE, CONTENTS, ROOM, HOLDER, KEY, BAR = map(chr, range(0xE000, 0xE00B))
BREAK = "\ue00b"  # between the expansions of several symbols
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
# Rules are unrolled into draws, so that expanding is one loop. Each outcome is a text and the next draw, if any.
_Outcome = tuple[Packed, "_Draw | None"]
_Draw = tuple[float, list[_Outcome]]  # the number of outcomes, and these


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
        self._unrolled: dict[str, _Outcome] = {}

    def expand(self, symbols: str, random: Callable[[], float]) -> Packed:
        """A text for a symbol, or for each of several that have `;` between them. `BREAK` then parts the texts."""
        text, draw = self._unrolled.get(symbols) or self._unroll(symbols)
        while draw:
            count, outcomes = draw
            more, draw = outcomes[floor(random() * count)]
            text += more
        return text

    def _unroll(self, symbols: str) -> _Outcome:
        row = [part for symbol in symbols.split(";") for part in (BREAK, self._compile(symbol))]
        self._unrolled[symbols] = _unroll(row[1:], ("", None), {})
        return self._unrolled[symbols]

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


def _unroll(row: Sequence[Packed | _Rule], then: _Outcome, made: dict[tuple[int, Packed, int], _Draw]) -> _Outcome:
    """The draws of a `row`, followed by `then`. Ways that go on alike share the draws that were `made`."""
    for part in reversed(row):
        if isinstance(part, str):
            then = part + then[0], then[1]
            continue
        key = id(part), then[0], id(then[1])
        if key not in made:
            rows = [[each] if isinstance(each, str) else each for each in part]
            made[key] = float(len(rows)), [_unroll(each, then, made) for each in rows]
        then = "", made[key]
    return then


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

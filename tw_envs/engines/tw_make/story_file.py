"""Reads what a compiled game holds, without running it, and compares that with its `.json`."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from math import inf
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from .game import INVENTORY, PLAYER, Edition
from .loading import Json, max_score_of, objective_of

# The Z-machine packs three five-bit codes into two bytes. Codes 4 and 5 shift to the next two alphabets.
_CODES = {" ": b"\0"} | {
    character: bytes([*shift, first + place])
    for shift, first, alphabet in (
        ((), 6, ascii_lowercase),
        ((4,), 6, ascii_lowercase.upper()),
        ((5,), 8, "0123456789.,!?_#'\"/\\-:()"),
    )
    for place, character in enumerate(alphabet)
}
_MARKUP, _WORDS = re.compile(r"\[[^]]*\]"), re.compile(r"[A-Za-z0-9]+(?: [A-Za-z0-9]+)*")
_OBJECTIVE_CHUNK = 200  # TextWorld cuts each line of the objective into strings of this length
_ENDLESS = -32768  # TextWorld's top score for a game whose quests pay repeatedly

# Where Inform 6M62, which TextWorld has always used, puts things.
_Z_TOP_SCORE, _GLULX_TOP_SCORE, _PRINTED_NAME = 2, 13, 21
_IS_PERSON, _IS_LOCKED, _IS_OPEN = 1 << 46, 1 << 37, 1 << 34
_Z_REWARD = re.compile(rb"\x54\x37(.)\x37|\xd4\x8f\x37(..)\x37", re.DOTALL)  # add a constant to the score


class Story(ABC):
    """A compiled game."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @abstractmethod
    def is_whole(self) -> bool:
        """Whether it has its format's mark, and the length and checksum that its header gives."""

    @abstractmethod
    def prints(self, text: str) -> bool:
        """Whether the text stands whole in one of the game's strings."""

    @abstractmethod
    def top_score(self) -> int: ...

    @abstractmethod
    def edition(self) -> Edition | None:
        """The version of TextWorld whose wording the game is played in."""

    def difference(self, data: Json, has_known_rules: bool) -> str | None:
        """What shows that the `.json` describes another game. It continues a sentence about this story."""
        if missing := next((text for text in dict.fromkeys(_telling_texts(data)) if not self.prints(text)), None):
            return f"which never says {missing!r}"
        found, expected = inf if self.top_score() == _ENDLESS else self.top_score(), max_score_of(data)
        if found != expected and abs(expected) < 2**15:  # a larger one has overflowed
            return f"whose top score is {found}, not {expected}"
        return None

    def _number(self, address: int, size: int, signed: bool = False) -> int:
        return int.from_bytes(self._content[address : address + size], signed=signed)


class _Object(NamedTuple):
    name: bytes  # in five-bit codes
    parent: int
    attributes: int


class ZStory(Story):
    """A `.z8` file."""

    def is_whole(self) -> bool:
        length, checksum = 8 * self._number(0x1A, 2), self._number(0x1C, 2)
        if self._content[:1] != b"\x08" or not 0x40 < length <= len(self._content):
            return False
        return int(np.frombuffer(self._content, np.uint8)[0x40:length].sum(dtype=np.uint16)) == checksum

    def prints(self, text: str) -> bool:
        codes = _encoded(text)
        # A game's own strings lie at the end, on even addresses. Short ones within routines may be on odd ones.
        return self._even.rfind(codes) >= 0 or self._odd.rfind(codes) >= 0

    def top_score(self) -> int:
        return self._number(self._number(0x0C, 2) + 2 * _Z_TOP_SCORE, 2, signed=True)

    def edition(self) -> Edition | None:
        """Told by the phrases that came and went."""
        if self.prints("Inventory:"):
            is_gata = self.prints("cook cookable food with something") and not self.prints("extra moves command")
            return Edition.GATA if is_gata and self.prints(" turn(s).") else None
        if not self.prints("Reporting the version number"):
            return None
        if self.prints("You scored a total of "):
            return Edition.CURRENT
        return Edition.OLDER if self.prints(" turn(s).") else None

    def difference(self, data: Json, has_known_rules: bool) -> str | None:
        """Other rules may pay in other ways, and move things as play begins."""
        plain = super().difference(data, has_known_rules)
        return plain or self._other_rewards(data) or self._other_start(data) if has_known_rules else plain

    def _other_rewards(self, data: Json) -> str | None:
        paid = Counter(int.from_bytes(small + large) for small, large in _Z_REWARD.findall(self._content))
        wanted = Counter(quest["reward"] % 2**16 for quest in data["quests"] for _ in quest["win_events"])
        del wanted[0]
        return "whose quests have other rewards" if wanted - paid else None

    def _other_start(self, data: Json) -> str | None:
        """Compares where things lie, and what is open or locked. A name that cannot be found is passed over."""
        objects = self._objects()
        counts = Counter(each.name for each in objects.values())
        by_name = {each.name: number for number, each in objects.items() if counts[each.name] == 1}
        names = {entity: info["name"] for entity, info in data["infos"] if _WORDS.fullmatch(info["name"] or "")}
        rooms = {entity for entity, info in data["infos"] if info["type"] == "r"}
        printed = {key: _encoded(f"-= {name.title()} =-" if key in rooms else name) for key, name in names.items()}
        numbers = {entity: by_name[name] for entity, name in printed.items() if name in by_name}
        people = [number for number, each in objects.items() if each.attributes & _IS_PERSON]
        numbers |= dict.fromkeys((PLAYER, INVENTORY), people[0]) if len(people) == 1 else {}
        for fact in data["world"]:
            subject, *others = (argument["name"] for argument in fact["arguments"] or [{"name": ""}])
            if subject not in numbers:
                continue
            _, parent, attributes = objects[numbers[subject]]
            called = names.get(subject, "player")
            if fact["name"] in ("at", "in", "on") and others and numbers.get(others[0], parent) != parent:
                return f"in which the {called} starts elsewhere"
            position = "open" if attributes & _IS_OPEN else "locked" if attributes & _IS_LOCKED else "closed"
            if fact["name"] in {"open", "closed", "locked"} - {position}:
                return f"in which the {called} starts {position}"
        return None

    def _objects(self) -> dict[int, _Object]:
        first = self._number(0x0A, 2) + 126
        entries = range(first, self._number(first + 12, 2), 14)  # the first object's properties follow the last object
        return {
            number: _Object(self._name(self._number(entry + 12, 2)), self._number(entry + 6, 2), self._number(entry, 6))
            for number, entry in enumerate(entries, 1)
        }

    def _name(self, properties: int) -> bytes:
        content = self._content
        at = properties + 1 + 2 * content[properties]
        while content[at] & 63 > _PRINTED_NAME:
            at += 2 + (content[at + 1] & 63 or 64) if content[at] & 128 else 2 + (content[at] >> 6)
        if content[at] & 63 != _PRINTED_NAME:
            return b""
        start = end = 8 * self._number(self._number(at + 1, 2) + 2, 2)  # a text is its kind and a packed address
        while end < len(content) and content[end] < 128:
            end += 2
        return self._even[start // 2 * 3 : end // 2 * 3 + 3].rstrip(b"\5")

    @cached_property
    def _even(self) -> bytes:
        return self._unpacked(0)

    @cached_property
    def _odd(self) -> bytes:
        return self._unpacked(1)

    def _unpacked(self, offset: int) -> bytes:
        words = np.frombuffer(self._content, ">u2", (len(self._content) - 1) // 2, offset)
        return (np.stack([words >> 10, words >> 5, words], 1).astype(np.uint8) & 31).tobytes()


class GlulxStory(Story):
    """A `.ulx` file. TextWorld no longer runs these, so the game is played as its `.json` compiles today."""

    def is_whole(self) -> bool:
        length, checksum = self._number(12, 4), self._number(32, 4)
        if self._content[:4] != b"Glul" or not 36 < length <= len(self._content):
            return False
        return int(np.frombuffer(self._content, ">u4", length // 4).sum(dtype=np.uint32)) == 2 * checksum % 2**32

    def prints(self, text: str) -> bool:
        """Strings are Huffman-coded, so a text may begin at any bit. Its last few bits are not compared."""
        if not set(text) <= self._codes.keys():
            return False
        bits = "".join(self._codes[character] for character in text)
        size = len(bits) // 8
        return int(bits[: 8 * size] or "0", 2).to_bytes(size) in self._strings_from_each_bit

    def top_score(self) -> int:
        return self._number(self._number(8, 4) + 4 * _GLULX_TOP_SCORE, 4, signed=True)

    def edition(self) -> Edition:
        return Edition.CURRENT

    @cached_property
    def _codes(self) -> dict[str, str]:
        table = self._number(28, 4)
        codes, nodes = {}, [(self._number(table + 8, 4), "")]
        for node, bits in nodes:
            if self._content[node] == 0 and len(nodes) < 4096:  # a branch
                nodes += [(self._number(node + 1, 4), f"{bits}0"), (self._number(node + 5, 4), f"{bits}1")]
            elif self._content[node] == 2:  # a character
                codes[chr(self._content[node + 1])] = bits
        return codes

    @cached_property
    def _strings_from_each_bit(self) -> bytes:
        strings = np.frombuffer(self._content[self._number(28, 4) : self._number(8, 4)], np.uint8)
        bits = np.unpackbits(strings, bitorder="little")
        return b"".join(np.packbits(bits[shift:]).tobytes() for shift in range(8))


def _encoded(text: str) -> bytes:
    """A character outside the three alphabets is spelt as its number, in two codes."""
    return b"".join(_CODES.get(each) or bytes([5, 6, ord(each) >> 5, ord(each) & 31]) for each in text)


def _telling_texts(data: Json) -> Iterator[str]:
    for line in objective_of(data).splitlines():
        for start in range(0, len(line), _OBJECTIVE_CHUNK):
            yield from _runs_of_words(line[start : start + _OBJECTIVE_CHUNK]) if "[" not in line else ()
    for _, info in data["infos"]:
        if info["type"] not in (PLAYER, INVENTORY):  # TextWorld compiles no text of these
            yield from _runs_of_words(info["name"] or "")
            runs = _runs_of_words(info["desc"] or "")
            yield from sorted(runs, key=len)[-3:] if "[" in (info["desc"] or "") else runs  # a search takes time


def _runs_of_words(text: str) -> list[str]:
    return _WORDS.findall(_MARKUP.sub("|", text))

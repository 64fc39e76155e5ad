"""Looks for texts in a compiled game, without running it."""

import re
from collections.abc import Iterator
from functools import cached_property
from string import ascii_lowercase

import numpy as np

from .game import Edition
from .loading import Json, objective_of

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


class StoryFile:
    def __init__(self, content: bytes) -> None:
        self._content = content

    def prints(self, text: str) -> bool:
        """Whether the text stands whole in one of the game's strings."""
        codes = b"".join(_CODES[character] for character in text)
        # A game's own strings lie at the end, on even addresses. Short ones within routines may be on odd ones.
        return self._even.rfind(codes) >= 0 or self._odd.rfind(codes) >= 0

    def edition(self) -> Edition | None:
        """Which version of TextWorld compiled it, told by the phrases that came and went."""
        if self.prints("Inventory:"):
            is_gata = self.prints("cook cookable food with something") and not self.prints("extra moves command")
            return Edition.GATA if is_gata and self.prints(" turn(s).") else None
        if not self.prints("Reporting the version number"):
            return None
        if self.prints("You scored a total of "):
            return Edition.CURRENT
        return Edition.OLDER if self.prints(" turn(s).") else None

    def missing_text(self, data: Json) -> str | None:
        """A text of the `.json` that this story lacks, which shows that they are different games."""
        return next((text for text in dict.fromkeys(_telling_texts(data)) if not self.prints(text)), None)

    @cached_property
    def _even(self) -> bytes:
        return self._unpacked(0)

    @cached_property
    def _odd(self) -> bytes:
        return self._unpacked(1)

    def _unpacked(self, offset: int) -> bytes:
        words = np.frombuffer(self._content, ">u2", (len(self._content) - 1) // 2, offset)
        return (np.stack([words >> 10, words >> 5, words], 1).astype(np.uint8) & 31).tobytes()


def _telling_texts(data: Json) -> Iterator[str]:
    for line in objective_of(data).splitlines():
        for start in range(0, len(line), _OBJECTIVE_CHUNK):
            yield from _runs_of_words(line[start : start + _OBJECTIVE_CHUNK]) if "[" not in line else ()
    for _, info in data["infos"]:
        yield from _runs_of_words(info["name"] or "")
        runs = _runs_of_words(info["desc"] or "")
        yield from sorted(runs, key=len)[-3:] if "[" in (info["desc"] or "") else runs  # a search takes time


def _runs_of_words(text: str) -> list[str]:
    return _WORDS.findall(_MARKUP.sub("|", text))

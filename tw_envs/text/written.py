"""Packed text that remembers how it was written, since tokens have no capitals, quotation marks or spacing."""

from collections.abc import Iterable
from typing import SupportsIndex

Piece = tuple[str, str | None]  # packed, and as written where that is known


class Written(str):
    """What `Vocabulary.pack` gives. It survives `+`, `replace` and pickling; anything else gives bare tokens."""

    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Written":
        pieces = tuple(pieces)
        joined = cls("".join([packed for packed, _ in pieces]))
        joined.pieces = pieces
        return joined

    def __add__(self, other: str) -> "Written":
        return Written.of(self.pieces + pieces_of(other))

    def __radd__(self, other: str) -> "Written":
        return Written.of(pieces_of(other) + self.pieces)

    def replace(self, old: str, new: str, count: SupportsIndex = -1) -> str:
        """Only the pieces that change lose their wording."""
        replaced = str.replace(self, old, new, count)
        kept = Written.of((packed.replace(old, new), None if old in packed else text) for packed, text in self.pieces)
        return kept if kept == replaced else replaced


def pieces_of(packed: str) -> tuple[Piece, ...]:
    return packed.pieces if isinstance(packed, Written) else ((packed, None),) if packed else ()

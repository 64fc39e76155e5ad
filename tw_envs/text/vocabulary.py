"""Token ids, and the packed form in which the engines handle text."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from importlib import resources
from itertools import groupby
from pathlib import Path
from typing import Self, SupportsInt

from ..common.checks import GameWarning, UsageError, one_of, refusal, whole_number
from ..common.files import write_atomically
from .tokenizer import PAD, SEPARATOR, UNKNOWN, closed_up, prose, tokenize
from .written import Piece, Written

# One character for each token, whose code point is the token's id. Joining, searching and hashing
# then run at the speed of `str`, and UTF-16 turns a text into int16 ids in one call.
Packed = str

FORMAT = 1
_MOST_WORDS = 2**15  # ids are int16


class Vocabulary:
    """A fixed list of words. Id 0 pads, 1 is any unknown word, 2 separates the parts of a text.

    :param words: Lower-case tokens, up to 32,768 with those three.
    :param groups: Sorts the words that actions are made of (`"noun"`, `"modifier"`, ...) for networks
        that treat them apart.
    """

    pad_id, unknown_id, separator_id = 0, 1, 2
    warns = True  # of unknown words; a game that shows none of the engine's replies may clear it
    keeps_wording = True  # the built-in games clear it, and join bare tokens at full speed

    def __init__(self, words: Iterable[str], groups: Mapping[str, Iterable[str]] | None = None) -> None:
        if isinstance(words, str):
            raise refusal("words", words, "give a list of words, or use Vocabulary.from_text")
        self.words = tuple(dict.fromkeys((PAD, UNKNOWN, SEPARATOR, *words)))
        whole_number("the number of words", len(self.words), 0, _MOST_WORDS)
        self.ids = {word: index for index, word in enumerate(self.words)}
        try:
            self.groups = {name: tuple(self.ids[word] for word in members) for name, members in (groups or {}).items()}
        except KeyError as error:
            raise UsageError(f"A group has the word {error}, which the vocabulary lacks: add it.") from None
        self.hash = hashlib.sha256("\n".join(self.words).encode()).hexdigest()[:16]
        self._templates: dict[str, str] = {}

    @classmethod
    def from_text(cls, *texts: str, groups: Mapping[str, Iterable[str]] | None = None) -> Self:
        """The tokens of `texts` in alphabetical order, with `groups` as the constructor takes them."""
        return cls(sorted({token for text in texts for token in tokenize(text)}), groups)

    @classmethod
    def of_package(cls, package: str, groups: Mapping[str, Iterable[str]]) -> Self:
        """The frozen vocabulary that a built-in game keeps beside its code."""
        frozen = cls(resources.files(package).joinpath("vocabulary.txt").read_text("utf-8").split(), groups)
        frozen.keeps_wording = False
        return frozen

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """What `save` wrote to `path`."""
        try:
            stored = json.loads(Path(path).expanduser().read_bytes())
            one_of("format", stored["format"], [FORMAT])
            return cls(stored["words"], stored["groups"])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"{path} is damaged, or is no file that Vocabulary.save wrote ({error!r}).") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the words and groups to `path` as JSON."""
        groups = {name: [self.words[token] for token in tokens] for name, tokens in self.groups.items()}
        stored = {"format": FORMAT, "words": self.words, "groups": groups}
        write_atomically(Path(path).expanduser(), json.dumps(stored).encode())

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_templates": {}}

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.words == other.words and self.groups == other.groups

    def __hash__(self) -> int:
        return hash(self.hash)

    def __repr__(self) -> str:
        groups = "".join(f", {len(tokens)} in {name}" for name, tokens in self.groups.items())
        return f"Vocabulary({len(self)} words, hash {self.hash}{groups})"

    def encode(self, text: str) -> list[int]:
        """The id of each token of `text`."""
        return [self.ids.get(token, self.unknown_id) for token in tokenize(text)]

    def decode(self, ids: Iterable[SupportsInt]) -> str:
        """The tokens with a space between them, and without padding."""
        return " ".join(self.words[index] for index in map(int, ids) if index != self.pad_id)

    def pack(self, text: str, warn: bool = True) -> Packed:
        """`text` as games keep it, with a character for each token. An unknown word gives a warning if `warn`."""
        packed = "".join(map(chr, self.encode(text)))
        if (
            warn
            and self.warns
            and chr(self.unknown_id) in packed
            and (lacking := set(tokenize(text)) - self.ids.keys())
        ):
            problem = f"The game's vocabulary lacks words, which are read as <unk>: {', '.join(sorted(lacking))}."
            warnings.warn(f"{problem} Add them to it.", GameWarning, stacklevel=2)
        return Written.of([(packed, text)]) if self.keeps_wording else packed

    def unpack(self, packed: Packed) -> str:
        """A packed text as it was written, or else as prose that is made from its tokens."""
        return self._read(packed.pieces) if isinstance(packed, Written) else _prose_of(self, packed)

    def unpack_parts(self, packed: Packed) -> list[str]:
        """The same for each of the up to three parts that separators divide a text into."""
        if not isinstance(packed, Written):
            return [_prose_of(self, part) for part in packed.split(chr(self.separator_id), 2)]
        parts: list[list[Piece]] = [[]]
        for tokens, text in packed.pieces:
            pieces = tokens.split(chr(self.separator_id), 3 - len(parts))
            texts = [None] * len(pieces) if text is None else text.split(SEPARATOR, 3 - len(parts))
            first, *others = zip(pieces, texts, strict=True)
            parts[-1].append(first)
            parts += [[piece] for piece in others]
        return list(map(self._read, parts))

    def _read(self, pieces: Iterable[Piece]) -> str:
        read = ""
        for is_bare, run in groupby(pieces, lambda piece: piece[1] is None):
            if is_bare:
                goes_on = bool(read) and not read.rstrip("\"')").endswith((".", "!", "?"))
                texts = [_prose_of(self, "".join([tokens for tokens, _ in run]), goes_on)]
            else:
                texts = [str(text).strip() for _, text in run]
            read = reduce(closed_up, texts, read)
        return read

    def phrase(self, template: str, *fillers: Packed) -> Packed:
        """Pack one of the program's own sentences, with a filler for each `{}`. It is tokenized once."""
        packed = self._templates.get(template)
        if packed is None:
            parts = (self.pack(part).replace("{", "{{").replace("}", "}}") for part in template.split("{}"))
            packed = "{}".join(parts)
            if not (self.warns and "\1" in packed):  # or only the first env to meet the word would be warned
                self._templates[template] = packed
        return packed.format(*fillers)


@lru_cache(maxsize=4096)  # goals, rooms and replies recur
def _prose_of(vocabulary: Vocabulary, tokens: Packed, in_mid_sentence: bool = False) -> str:
    return prose(vocabulary.decode(map(ord, tokens)), in_mid_sentence)

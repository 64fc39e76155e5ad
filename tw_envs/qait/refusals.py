"""Tells, for many envs at once, which commands will change nothing and get a reply that is known beforehand."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..core.base_env import padded_rows, token_array
from ..engines.native.engine import NativeEngine
from ..engines.native.rules import NEEDS
from ..text.vocabulary import Packed
from ..vector.protocol import Flags
from ..world.description import DIRECTIONS, NO_EXIT, Thing
from . import wording
from .actions import MODIFIERS, NOUNS, action_space
from .catalogue import ATTRIBUTES, MADE_UP, THINGS, VERBS

MOST_IN_REACH = 24
LONGEST_REPLY = 32

Tokens = NDArray[np.int16]

# The verb and one of these subjects decide a refusal's words, in any world: a thing that was named in part, a thing
# that lacks what the verb needs (with one subject more if it is openable), a direction, or nothing that is there.
_NAMES = (*(thing.name for thing in THINGS), *MADE_UP)
_IN_PART, _LACKING, _A_DIRECTION, _NOTHING = 0, len(_NAMES), 3 * len(_NAMES), 3 * len(_NAMES) + 1

_BITS = {quality: 1 << place for place, quality in enumerate((*ATTRIBUTES, "closed", "open", "passable"))}
_NEEDED = {verb: need.attribute for verb, need in NEEDS.items()}
_NEEDED |= {"open": "closed", "close": "open", "go": "passable", "enter": "passable"}
_NEEDED_BITS = np.array([_BITS[_NEEDED[verb]] if verb in _NEEDED else 0 for verb in VERBS], np.int16)
_GO = VERBS.index("go")


class Refusals:
    """It knows no reply by itself: each is learned from the first env that gets it."""

    def __init__(self, size: int) -> None:
        ids = wording.vocabulary().ids
        self._verbs, self._modifiers, self._nouns = (
            np.array([ids[word] if word else 0 for word in words], np.int16) for words in (VERBS, MODIFIERS, NOUNS)
        )
        _, self._reads_modifier, self._reads_noun, _ = action_space().reads.T
        self._things = np.zeros((4, MOST_IN_REACH, size), np.int16)  # what `_record` tells of those in reach
        self._walls = np.zeros((size, len(DIRECTIONS) + 1), np.bool_)  # the last column is for other nouns
        self._replies = np.zeros((len(VERBS), _NOTHING + 1, LONGEST_REPLY), np.int16)

    def look_around(self, where: NDArray[np.intp], engines: Sequence[NativeEngine]) -> None:
        """Take in what is in reach of the players at `where`, which must be no more than `MOST_IN_REACH` things."""
        records = []
        for engine in engines:
            things, places, closed = engine.world.things, engine.state.places, engine.state.closed
            reachable = [_record(things[each], each in closed, places[each] in closed) for each in engine.reachable()]
            records.append("".join(reachable))
        self._things[:, :, where] = padded_rows(records, 4 * MOST_IN_REACH).reshape(len(where), -1, 4).T
        self._walls[where, :-1] = np.equal([engine.world.exits[engine.state.room] for engine in engines], NO_EXIT)

    def words(self, actions: NDArray[np.intp]) -> tuple[Tokens, Tokens, Tokens]:
        """The verb, the modifier and the noun of each command, with 0 for a word that it lacks."""
        verbs = actions[:, 0]
        modifiers = self._modifiers[actions[:, 1]] * self._reads_modifier[verbs]
        return self._verbs[verbs], modifiers, self._nouns[actions[:, 2]] * self._reads_noun[verbs]

    def foresee(self, actions: NDArray[np.intp], modifiers: Tokens, nouns: Tokens) -> tuple[Flags, Tokens]:
        """Which envs will refuse their command, and the subject of each refusal."""
        verbs, (firsts, lasts, names, qualities) = actions[:, 0], self._things
        opening = np.where(modifiers, modifiers, nouns)
        begun = (firsts == opening) | (lasts == opening)
        matched = begun & ((firsts == nouns) | (lasts == nouns))
        begun_count, matched_count = begun.sum(0, np.int16), matched.sum(0, np.int16)
        has = (qualities * matched).sum(0, np.int16)
        is_lacking = (matched_count == 1) & (_NEEDED_BITS[verbs] & ~has != 0)

        subjects = np.where(begun_count == 1, _IN_PART + (names * begun).sum(0, np.int16), _NOTHING)
        lacking = _LACKING + 2 * (names * matched).sum(0, np.int16) + (has & _BITS["openable"] != 0)
        subjects = np.where(is_lacking, lacking, subjects)
        directions = np.minimum(actions[:, 2], len(DIRECTIONS))
        is_direction = (modifiers == 0) & (directions < len(DIRECTIONS))
        could_move = is_direction & (verbs == _GO) & ~self._walls[np.arange(len(verbs)), directions]
        refused = (nouns != 0) & ((matched_count == 0) | is_lacking) & ~could_move
        return refused, np.where(is_direction, _A_DIRECTION, subjects)

    def replies(self, verbs: NDArray[np.intp], subjects: Tokens) -> Tokens:
        """A row for each refusal, which is empty if it has not been learned."""
        replies: Tokens = self._replies[verbs, subjects]
        return replies

    def learn(self, verb: int, subject: int, reply: Packed) -> None:
        self._replies[verb, subject, : len(reply)] = token_array(reply)


@cache
def _record(thing: Thing, is_closed: bool, is_shut_in: bool) -> Packed:
    """The first and last word of its name, the name's number, and what it has of all that verbs need."""
    words, qualities = wording.vocabulary().pack(thing.name), set(thing.attributes)
    if "openable" in qualities:
        qualities.add("closed" if is_closed else "open")
    if thing.kind == "door" and not is_closed:
        qualities.add("passable")
    # What is shut in gets another reply first, so it must not count as lacking anything.
    bits = [bit for quality, bit in _BITS.items() if is_shut_in or quality in qualities]
    return words[0] + words[-1] + chr(_NAMES.index(thing.name)) + chr(sum(bits))

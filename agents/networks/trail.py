"""A tally of which words the agent has used where, kept from its own observations alone.

It says nothing of what to do with the counts: that is for the network to learn.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tw_envs import Vocabulary

from .reading import token_ids

# For each word: how often it was used in this place, how often the place was left with it, how often it
# was entered with it, and how often it was used in the episode.
_USED, _LEFT, _ENTERED, _ANYWHERE = range(4)
PLACE_CHANNELS, CHANNELS = 3, 4
_PLACES = 128  # remembered at once; the oldest gives way
_MOST_ANYWHERE = 3  # higher totals would make long games look unlike any that training showed
_TITLE_LENGTH = 3


class Tally(NamedTuple):
    """Each array has a row for each env. All zeros is the start of an episode."""

    keys: NDArray[np.int64]  # (envs, places): a hash of each place's text
    counts: NDArray[np.uint8]  # (envs, places, PLACE_CHANNELS, words + 1)
    totals: NDArray[np.int64]  # (envs, words + 1)
    place: NDArray[np.int64]  # (envs,): where the agent was
    known: NDArray[np.int64]  # (envs,): how many places it has seen
    stale: NDArray[np.int64]  # (envs,): steps since the last new one


def trail_words(vocabulary: Vocabulary) -> list[int]:
    """The tokens that are tallied. Names are not."""
    return [*vocabulary.groups.get("verb", ()), *vocabulary.groups.get("keyword", ())]


def sections_of(text: NDArray[Any]) -> NDArray[np.int16]:
    """Each token's section: 0 for the command, 1 for the description and 2 for the reply."""
    sections = (text == Vocabulary.separator_id).cumsum(1, dtype=np.int16)
    sections += sections[:, -1:] == 0  # a text with no separator is all description
    return sections


class PlaceKeys:
    """A place is known by its title if it has one, since the rest can change; else by its whole description."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._title_mark = vocabulary.ids.get("-=", -1)
        self._hashes = np.random.RandomState(0).randint(1, 2**48, len(vocabulary), np.int64)

    def __call__(self, text: NDArray[Any], sections: NDArray[np.int16]) -> NDArray[np.int64]:
        described = sections == 1
        start = (described & (text != Vocabulary.separator_id)).argmax(1)
        titled = text[np.arange(len(text)), start] == self._title_mark
        if titled.all():
            text, described = (part[:, : start.max() + _TITLE_LENGTH] for part in (text, described))
        described &= ~titled[:, None] | (np.arange(text.shape[1]) < (start + _TITLE_LENGTH)[:, None])
        return (self._hashes[text] * described).sum(1) + 1


class Trail:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._words = np.array(trail_words(vocabulary), np.intp)
        self._place_keys = PlaceKeys(vocabulary)
        # The last column counts every command, whatever its words.
        self.shape = (CHANNELS, len(self._words) + 1)

    def blank(self, n_envs: int) -> Tally:
        columns = self.shape[1]
        return Tally(
            np.zeros((n_envs, _PLACES), np.int64),
            np.zeros((n_envs, _PLACES, PLACE_CHANNELS, columns), np.uint8),
            np.zeros((n_envs, columns), np.int64),
            *np.zeros((3, n_envs), np.int64),
        )

    def advance(self, tally: Tally, text: NDArray[Any]) -> NDArray[np.float32]:
        """Enter the newest texts into `tally`, in place, and return features of `shape` for each."""
        text = token_ids(text)
        sections = sections_of(text)
        envs = np.arange(len(text))
        command = np.where(sections[:, :3] == 0, text[:, :3], 0)
        used = np.ones((len(text), self.shape[1]), np.bool_)
        used[:, :-1] = (command[:, :, None] == self._words).any(1)
        used &= tally.known[:, None] > 0

        key = self._place_keys(text, sections)
        matches = tally.keys == key[:, None]
        is_new = ~matches.any(1)
        place = np.where(is_new, tally.known % _PLACES, matches.argmax(1))
        tally.keys[envs, place] = key
        tally.counts[envs[is_new], place[is_new]] = 0
        moved = used & (place != tally.place)[:, None]
        for channel, where, words in (
            (_USED, tally.place, used),
            (_LEFT, tally.place, moved),
            (_ENTERED, place, moved),
        ):
            tally.counts[envs, where, channel] = np.minimum(tally.counts[envs, where, channel], 254) + words
        tally.totals[:] += used
        tally.place[:] = place
        tally.known[:] += is_new
        tally.stale[:] = np.where(is_new, 0, tally.stale + 1)

        counts = np.concatenate([tally.counts[envs, place], tally.totals[:, None]], 1)
        counts[:, _ANYWHERE, :-1].clip(max=_MOST_ANYWHERE, out=counts[:, _ANYWHERE, :-1])
        counts[:, _LEFT, -1] = tally.stale  # this cell would only repeat the count of entries
        return np.log1p(counts, dtype=np.float32)

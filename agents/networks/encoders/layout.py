"""Where the compact encoder reads. This is index arithmetic, whose many small steps NumPy takes faster than torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tw_envs import Vocabulary

from ..reading import NAME_GROUPS, Indices, membership, starts_of
from ..trail import sections_of

REACH = 3  # tokens read on each side of a mention
_WINDOW = np.arange(-REACH, REACH + 1)
_COMMAND, _DESCRIPTION, _FEEDBACK = range(3)


class Layout(NamedTuple):
    """A word that is a name of the goal's has its id raised by the vocabulary's size. M is the number of mentions."""

    bag_words: Indices  # the words of all goals, and then those of each command and its feedback
    bag_starts: Indices  # (3 * batch,)
    bag_weights: NDArray[np.float32]  # (3 * batch, 1)
    rows: Indices  # (M,)
    tokens: Indices  # (M,)
    previous_tokens: Indices  # (M,)
    windows: Indices  # (M * window,)
    sentence_of: Indices  # (M,)
    sentence_starts: Indices  # each sentence's first mention
    section_starts: Indices  # (2 * batch,): the first mention of each description and each feedback


class Surveyor:
    def __init__(self, vocabulary: Vocabulary) -> None:
        any_word = np.arange(len(vocabulary)) > Vocabulary.separator_id  # a user's own games mark no words
        groups = vocabulary.groups
        self._is_name = membership(vocabulary, *NAME_GROUPS).numpy() if groups else any_word
        self._is_mention = membership(vocabulary, "keyword", "answer", *NAME_GROUPS).numpy() if groups else any_word
        self._is_stop = np.isin(vocabulary.words, (".", "!", "?", "=-", "<|>", "<pad>"))

    def __call__(self, goal: NDArray[np.int16], text: NDArray[np.int16]) -> Layout:
        batch, size = len(text), len(self._is_name)
        padded = np.zeros((batch, text.shape[1] + 2 * REACH), np.int16)
        padded[:, REACH:-REACH] = text
        width, sections, tokens = padded.shape[1], sections_of(padded).ravel(), padded.ravel().astype(np.intp)
        goal_rows, places = goal.nonzero()
        goal_words = goal[goal_rows, places].astype(np.intp)
        in_goal = np.zeros(batch * size, np.bool_)
        in_goal[goal_rows * size + goal_words] = self._is_name[goal_words]

        loose = np.flatnonzero((padded.ravel() > Vocabulary.separator_id) & (sections != _DESCRIPTION))
        loose_rows, loose_words = loose // width, tokens[loose]
        loose_words += size * in_goal[loose_rows * size + loose_words]
        bag_of_loose = batch + 2 * loose_rows + (sections[loose] >= _FEEDBACK)
        sizes = np.bincount(np.concatenate([goal_rows, bag_of_loose]), minlength=3 * batch)
        scales = np.sqrt(sizes.clip(min=1), dtype=np.float32)
        scales[:batch] = np.maximum(scales[:batch] / 2, 2)

        at = np.flatnonzero(self._is_mention.take(tokens) & (sections != _COMMAND))
        rows, windows = at // width, tokens.take(at[:, None] + _WINDOW)
        begins_sentence = np.ones(len(at), np.bool_)
        begins_sentence[1:] = np.logical_or.reduceat(self._is_stop.take(tokens), at + 1)[:-1]
        return Layout(
            np.concatenate([goal_words, loose_words]),
            starts_of(sizes),
            1 / scales[:, None],
            rows,
            tokens[at],
            tokens[at - 1],
            (windows + size * in_goal.take(windows + size * rows[:, None])).ravel(),
            begins_sentence.cumsum() - 1,
            np.flatnonzero(begins_sentence),
            starts_of(np.bincount(2 * rows + (sections[at] >= _FEEDBACK), minlength=2 * batch)),
        )

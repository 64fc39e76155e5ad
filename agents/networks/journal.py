"""What an agent in a game of choices has read and tried so far, kept from its own observations alone.

The rules know nothing of any one game. What the notes and the counts are good for is for the network to learn.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tw_envs import ChoiceSpace, Vocabulary
from tw_envs.common.checks import UsageError

from ..buffers.episodes import Arrays
from .reading import token_ids
from .trail import PlaceKeys, sections_of

NOTES_LENGTH = 160
_STEPS = 128  # remembered at once; the oldest gives way
# For each candidate: how often it was tried in this place and anywhere, how many steps ago it was last tried here,
# how often the place that it then led to has been entered, and how many steps ago the agent was last there.
TRIES = 5


class Entries(NamedTuple):
    """Each array has a row for each env. All zeros is the start of an episode."""

    notes: NDArray[np.int16]  # (envs, NOTES_LENGTH): the longest reply so far
    places: NDArray[np.int64]  # (envs, _STEPS): a hash of where the agent was, the newest first
    commands: NDArray[np.int64]  # (envs, _STEPS): a hash of the command that it had just given
    last_words: NDArray[np.int16]  # (envs, _STEPS): the last word of that command


class Journal:
    """Adds three parts to an observation.

    `notes`: the longest reply of the episode so far.
    `tries`: `TRIES` counts for each candidate, which are 0 where they do not apply.
    `way_in`: the last word of the command that first led to this place.
    """

    def __init__(self, vocabulary: Vocabulary, action_space: spaces.Space) -> None:
        if not isinstance(action_space, ChoiceSpace):
            raise UsageError("A journal counts whole commands, and this game's are made word by word: give trail=True.")
        self._place_keys = PlaceKeys(vocabulary)
        self._length = action_space.command_length
        self._weights = np.random.RandomState(0).randint(1, 2**40, self._length, np.int64)
        self.spaces = {
            "notes": spaces.Box(0, len(vocabulary), (NOTES_LENGTH,), np.int16),
            "tries": spaces.Box(0, _STEPS, (int(action_space.n), TRIES), np.uint8),
            "way_in": spaces.Box(0, len(vocabulary), (1,), np.int16),
        }

    def blank(self, n_envs: int) -> Entries:
        notes, last_words = np.zeros((n_envs, NOTES_LENGTH), np.int16), np.zeros((n_envs, _STEPS), np.int16)
        return Entries(notes, *np.zeros((2, n_envs, _STEPS), np.int64), last_words)  # type: ignore[call-arg]

    def advance(self, entries: Entries, observations: Arrays) -> Arrays:
        """Enter the newest observations into `entries`, in place, and return the journal's parts for each."""
        text = token_ids(observations["text"])
        envs, sections = np.arange(len(text)), sections_of(text)
        self._keep_longest(entries.notes, text, (sections >= 2) & (text > Vocabulary.separator_id))
        command = np.where(sections == 0, text, 0)[:, : self._length]
        newest = (
            self._place_keys(text, sections),
            command @ self._weights[: command.shape[1]],
            command[envs, np.count_nonzero(command, 1) - 1],
        )
        columns: list[NDArray[Any]] = [entries.places, entries.commands, entries.last_words]
        for column, values in zip(columns, newest, strict=True):
            column[:, 1:], column[:, 0] = column[:, :-1], values
        first_here = _STEPS - 1 - (entries.places == entries.places[:, :1])[:, ::-1].argmax(1)
        return {
            "notes": entries.notes.copy(),
            "tries": self._tries(entries, observations),
            "way_in": entries.last_words[envs, first_here][:, None],
        }

    @staticmethod
    def _keep_longest(notes: NDArray[np.int16], text: NDArray[Any], in_reply: NDArray[np.bool_]) -> None:
        for env in np.flatnonzero(in_reply.sum(1) > np.count_nonzero(notes, 1)):
            reply = text[env, in_reply[env]][:NOTES_LENGTH]
            notes[env, : len(reply)] = reply

    def _tries(self, entries: Entries, observations: Arrays) -> NDArray[np.uint8]:
        mask = observations["action_mask"] != 0
        tries = np.zeros((*mask.shape, TRIES), np.uint8)
        known = np.count_nonzero(entries.places.any(0))
        if known < 2:
            return tries
        # Column i stands for the command that was given i + 1 steps ago.
        origins, targets = entries.places[:, 1:known], entries.places[:, : known - 1]
        envs, slots = mask.nonzero()
        keys = observations["candidates"].reshape(*mask.shape, -1)[envs, slots].astype(np.int64) @ self._weights
        tried = np.where(origins != 0, entries.commands[:, : known - 1], -1)[envs] == keys[:, None]
        ever = tried.any(1)
        envs, slots, tried = envs[ever], slots[ever], tried[ever]
        place = entries.places[envs, :1]
        here = tried & (origins[envs] == place)
        latest = here.argmax(1)
        target = targets[envs, latest][:, None]
        leads_away = here.any(1) & (target != place)[:, 0]
        left_target = (origins[envs] == target) & (targets[envs] != target)
        counts = (
            here.sum(1),
            tried.sum(1),
            (latest + 1) * here.any(1),
            left_target.sum(1) * leads_away,
            (left_target.argmax(1) + 1) * leads_away,
        )
        tries[envs, slots] = np.stack(counts, 1)
        return tries

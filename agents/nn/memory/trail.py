"""A tally of which words the agent has used where, kept from its own observations alone.

It says nothing of what to do with the counts: that is for the network to learn.
"""

import torch as th
from torch.nn import functional as F

from tw_envs import Vocabulary

from ..shapes import Steps
from ..tokens import COMMAND, sections_of, token_ids
from .base import Memory
from .places import PlaceKeys

# For each word: how often it was used in this place, how often the place was left with it, how often it
# was entered with it, and how often it was used in the episode.
_USED, _LEFT, _ENTERED, _ANYWHERE = range(4)
PLACE_CHANNELS, CHANNELS = 3, 4
_PLACES = 128  # remembered at once; the oldest gives way
_MOST_ANYWHERE = 3  # higher totals would make long games look unlike any that training showed
_MOST_BEFORE = 254  # so that one more fits into a byte
_COMMAND_LENGTH = 3


def trail_words(vocabulary: Vocabulary) -> list[int]:
    """The tokens that are tallied. Names are not."""
    return [*vocabulary.groups.get("verb", ()), *vocabulary.groups.get("keyword", ())]


class Trail(Memory):
    """Adds `trail`, of shape (CHANNELS, words + 1). The last column counts every command, whatever its words."""

    evidence, is_learned = ("trail",), False
    words: th.Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.register_buffer("words", th.tensor(trail_words(vocabulary), dtype=th.long), persistent=False)
        self.place_keys = PlaceKeys(vocabulary)
        columns = len(self.words) + 1
        self.size = CHANNELS * columns
        self.layout = {
            "place_keys": ((_PLACES,), th.long),
            "counts": ((_PLACES, PLACE_CHANNELS, columns), th.uint8),
            "totals": ((columns,), th.long),
            "place": ((), th.long),  # where the agent was
            "places_seen": ((), th.long),
            "stale": ((), th.long),  # steps since the last new place
        }

    def recall(self, state: Steps, observations: Steps) -> Steps:
        text = token_ids(observations["text"])
        sections = sections_of(text)
        command = text[:, :_COMMAND_LENGTH] * (sections[:, :_COMMAND_LENGTH] == COMMAND)
        used = F.pad((command.unsqueeze(2) == self.words).any(1), (0, 1), value=True)
        used = used & (state["places_seen"] > 0).unsqueeze(1)

        key = self.place_keys(text, sections).unsqueeze(1)
        is_known, place = (state["place_keys"] == key).max(1)
        place = place.where(is_known, state["places_seen"] % _PLACES)
        state["place_keys"].scatter_(1, place.unsqueeze(1), key)

        moved, never = used & (place != state["place"]).unsqueeze(1), th.zeros_like(used)
        counts, first_rows = state["counts"].flatten(0, 1), _PLACES * th.arange(len(text), device=text.device)
        left, entered = first_rows + state["place"], first_rows + place
        there = counts.index_select(0, left).clamp(max=_MOST_BEFORE)
        counts.index_copy_(0, left, there + th.stack([used, moved, never], 1))
        here = counts.index_select(0, entered).clamp(max=_MOST_BEFORE) * is_known.view(-1, 1, 1)
        here = here + th.stack([never, never, moved], 1)
        counts.index_copy_(0, entered, here)
        state["totals"] = state["totals"] + used
        state["place"], state["places_seen"] = place, state["places_seen"] + ~is_known
        state["stale"] = (state["stale"] + 1) * is_known

        features = th.cat([here.float(), state["totals"].unsqueeze(1).float()], 1)
        features[:, _ANYWHERE, :-1].clamp_(max=_MOST_ANYWHERE)
        features[:, _LEFT, -1] = state["stale"]  # this cell would only repeat the count of entries
        return {"trail": features.log1p()}

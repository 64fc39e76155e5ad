"""Tells one place from another by its text."""

import torch as th
from torch import nn

from tw_envs import Vocabulary

from ..tokens import DESCRIPTION, hash_weights

_TITLE_LENGTH = 3


class PlaceKeys(nn.Module):
    """A place is known by its title if it has one, since the rest can change; else by its whole description."""

    hashes: th.Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._title_mark = vocabulary.ids.get("-=", -1)
        self.register_buffer("hashes", hash_weights(len(vocabulary), 48), persistent=False)
        self.hashes[Vocabulary.pad_id] = 0

    def forward(self, text: th.Tensor, sections: th.Tensor) -> th.Tensor:
        """A number above 0 for each text."""
        start = th.searchsorted(sections, sections.new_full((len(text), 1), DESCRIPTION))
        start = start + (text.gather(1, start) == Vocabulary.separator_id)
        title = text.gather(1, (start + th.arange(_TITLE_LENGTH, device=text.device)).clamp(max=text.shape[1] - 1))
        whole = self.hashes.take(text * (sections == DESCRIPTION)).sum(1)
        return th.where(title[:, 0] == self._title_mark, self.hashes.take(title).sum(1), whole) + 1

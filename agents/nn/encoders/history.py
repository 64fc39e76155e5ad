"""The parts of El Asri, Trischler and Gordon's history encoder: an LSTM over turns, each a goal and an observation."""

from typing import Literal, NamedTuple

import torch as th
from torch import nn

from tw_envs import Vocabulary

from ..contextual import ContextualVectors
from ..lstm import Lstm
from ..shapes import MASKED
from ..tokens import read_in_groups

ENTITY_GROUPS = ("colour", "material")
_GROUP_TOKENS = 1024

EncoderKind = Literal["lstm", "convolution"]


class Turns(NamedTuple):
    """N turns, as a decoder sees them."""

    shared: th.Tensor  # (N, width): the history state
    past: th.Tensor  # (N, T, width): the episode's history states
    visible: th.Tensor  # (N, T): those up to this turn
    text: th.Tensor  # (N, L) tokens
    text_states: th.Tensor  # (N, L, width)
    aliases: th.Tensor  # (N, vocabulary): the token that the network reads in each token's place

    def attend(self, queries: th.Tensor) -> th.Tensor:
        """For (N, K, width) queries, the past weighted by its dot product with each."""
        scores = (queries @ self.past.mT).masked_fill(~self.visible.unsqueeze(1), MASKED)
        return scores.softmax(2) @ self.past


class Words(nn.Module):
    """Word vectors: learned, frozen, or from the frozen model that `contextual` names.

    With `anonymous`, a colour or material is read as its place among those of the goal (the first colour,
    the second, or one that the goal lacks), so that an unseen one reads as a seen one does.
    """

    def __init__(self, vocabulary: Vocabulary, dim: int, frozen: bool, anonymous: bool, contextual: str | None) -> None:
        super().__init__()
        self.vectors = nn.Embedding(len(vocabulary), dim).requires_grad_(not frozen)
        self.in_context = None if contextual is None else ContextualVectors(contextual, vocabulary, dim)
        self._groups = [name for name in ENTITY_GROUPS if anonymous and name in vocabulary.groups]
        for name in self._groups:
            self.register_buffer(name, th.tensor(vocabulary.groups[name]), persistent=False)

    def forward(self, tokens: th.Tensor) -> th.Tensor:
        return self.vectors(tokens) if self.in_context is None else self.in_context(tokens)

    def aliases(self, goals: th.Tensor) -> th.Tensor:
        size, length = self.vectors.num_embeddings, goals.shape[1]
        aliases = th.arange(size, device=goals.device).repeat(len(goals), 1)
        places = th.arange(length, device=goals.device).expand_as(goals)
        for name in self._groups:
            members = getattr(self, name)
            first_at = th.full_like(aliases, length).scatter_reduce_(1, goals, places, "amin")[:, members]
            rank = first_at.argsort(dim=1, stable=True).argsort(1)
            aliases[:, members] = members[rank.where(first_at < length, len(members) - 1)]
        return aliases


class SentenceEncoder(nn.Module):
    """The last state of an LSTM, as in the paper; or the maximum over a convolution, which learns faster."""

    def __init__(self, kind: EncoderKind, dim: int, width: int) -> None:
        super().__init__()
        self.layer = Lstm(dim, width) if kind == "lstm" else nn.Conv1d(dim, width, 9, padding=4)

    def forward(self, tokens: th.Tensor, words: Words, with_states: bool = False) -> tuple[th.Tensor, ...]:
        """A summary of each row, and if asked a state for each token."""
        return read_in_groups(lambda rows: self._read(rows, words)[: 1 + with_states], tokens, _GROUP_TOKENS)

    def _read(self, tokens: th.Tensor, words: Words) -> tuple[th.Tensor, th.Tensor]:
        present = (tokens != 0).unsqueeze(2)
        vectors = words(tokens) * present
        if isinstance(self.layer, Lstm):
            states = self.layer(vectors)[0]
            return states.take_along_dim((present.sum(1, keepdim=True) - 1).clamp(min=0), 1).squeeze(1), states
        states = self.layer(vectors.mT).mT.relu() * present
        return states.max(1).values, states

"""The history encoder of El Asri, Trischler and Gordon: an LSTM over turns, each a goal and an observation."""

from typing import Literal, NamedTuple

import torch as th
from torch import nn

from tw_envs import Vocabulary

from ..contextual import ContextualVectors
from ..reading import MASKED, trimmed
from .cache import distinct_rows

ENTITY_GROUPS = ("colour", "material")
_GROUP_TOKENS = 1024  # about as many are read at once

EncoderKind = Literal["lstm", "convolution"]


class Turns(NamedTuple):
    """N turns, as a decoder sees them."""

    history: th.Tensor  # (N, width): the history state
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
        self._groups = [
            list(vocabulary.groups[name]) for name in ENTITY_GROUPS if anonymous and name in vocabulary.groups
        ]

    def forward(self, tokens: th.Tensor) -> th.Tensor:
        return (self.in_context or self.vectors)(tokens)

    def aliases(self, goals: th.Tensor) -> th.Tensor:
        aliases = th.arange(self.vectors.num_embeddings, device=goals.device).repeat(len(goals), 1)
        for group in self._groups:
            members = goals.new_tensor(group)
            occurs, first_at = (goals.unsqueeze(2) == members).max(1)
            rank = th.where(occurs, first_at, goals.shape[1]).argsort(dim=1, stable=True).argsort(1)
            aliases[:, members] = members[th.where(occurs, rank, -1)]
        return aliases


class SentenceEncoder(nn.Module):
    """The last state of an LSTM, as in the paper; or the maximum over a convolution, which learns faster."""

    def __init__(self, kind: EncoderKind, dim: int, width: int) -> None:
        super().__init__()
        is_lstm = kind == "lstm"
        self.layer = nn.LSTM(dim, width, batch_first=True) if is_lstm else nn.Conv1d(dim, width, 9, padding=4)

    def forward(self, tokens: th.Tensor, words: Words) -> tuple[th.Tensor, th.Tensor]:
        """A summary of each row, and a state for each token. Rows recur a lot, and each is read once."""
        tokens, row_of = distinct_rows(trimmed(tokens))
        # Goals have 10 to 200 tokens, so rows are read beside others of their length.
        order = tokens.count_nonzero(1).argsort(stable=True)
        groups = order.tensor_split(min(len(order), max(1, tokens.numel() // _GROUP_TOKENS)))
        parts = [self._read(trimmed(tokens[rows]), words, tokens.shape[1]) for rows in groups]
        summary, states = (th.cat(part).index_select(0, order.argsort()[row_of]) for part in zip(*parts, strict=True))
        return summary, states

    def _read(self, tokens: th.Tensor, words: Words, length: int) -> tuple[th.Tensor, th.Tensor]:
        present = (tokens != 0).unsqueeze(2)
        vectors = words(tokens) * present
        if isinstance(self.layer, nn.LSTM):
            states = self.layer(vectors)[0]
            summary = states.take_along_dim((present.sum(1, keepdim=True) - 1).clamp(min=0), 1).squeeze(1)
        else:
            states = self.layer(vectors.mT).mT.relu() * present
            summary = states.max(1).values
        return summary, nn.functional.pad(states, (0, 0, 0, length - tokens.shape[1]))

"""The head for games of choices: it scores each candidate command."""

import torch as th
from torch import nn

from tw_envs import ChoiceSpace, Vocabulary

from ..body import Latent
from ..encoders.base import Candidates
from ..tokens import occurs_in, shared_rows, token_ids
from .noisy import MakeLinear

_EMBEDDING_DIM = 16


class CandidateHead(nn.Module):
    """Reads a candidate's words in order, each flagged by whether the goal and the text have it."""

    shared_row: th.Tensor

    def __init__(
        self, space: ChoiceSpace, vocabulary: Vocabulary, width: int, outputs: int, linear: MakeLinear
    ) -> None:
        super().__init__()
        self.register_buffer("shared_row", shared_rows(vocabulary, "colour", "material"), persistent=False)
        self.embedding = nn.Embedding(len(vocabulary), _EMBEDDING_DIM, padding_idx=0)
        self.from_words = nn.Linear(space.command_length * (_EMBEDDING_DIM + 2), width)
        self.direct = linear(width, outputs)

    def forward(self, context: th.Tensor, latent: Latent, after_token: th.Tensor | None = None) -> th.Tensor:
        """Scores of shape (steps, candidates, outputs)."""
        tokens = latent.inputs["candidates"].long()
        parts = [self.embedding(self.shared_row[tokens])]
        for key in ("goal", "text"):
            parts.append(occurs_in(token_ids(latent.inputs[key]), len(self.shared_row)).gather(1, tokens).unsqueeze(2))
        commands = self.from_words(th.cat(parts, 2).view(len(tokens), -1, self.from_words.in_features))
        return self.direct((commands + context.unsqueeze(1)).relu())


class CandidatePointer(nn.Module):
    """Scores the candidates from the features that the encoder gives each."""

    def __init__(self, space: ChoiceSpace, width: int, candidate_dim: int, outputs: int, linear: MakeLinear) -> None:
        super().__init__()
        self._slots = int(space.n)
        self.from_candidate = nn.Linear(candidate_dim, candidate_dim)
        self.from_context = nn.Linear(width, candidate_dim, bias=False)
        self.direct = linear(candidate_dim, outputs)

    def forward(self, context: th.Tensor, latent: Latent, after_token: th.Tensor | None = None) -> th.Tensor:
        """Scores of shape (steps, candidates, outputs), with zeros for the empty places."""
        assert isinstance(latent.mentions, Candidates)
        offered, rows, features = latent.mentions
        hidden = self.from_candidate(features) + self.from_context(context).index_select(0, rows)
        return offered.spread(self.direct(hidden.relu()), len(context) * self._slots).view(
            len(context), self._slots, -1
        )

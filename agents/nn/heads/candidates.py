"""The head for games of choices: it scores each candidate command."""

import torch as th
from torch import nn

from tw_envs import ChoiceSpace, Vocabulary

from ..body import Latent
from ..encoders.base import Candidates
from ..tokens import occurs_in, offered_commands, shared_rows, token_ids
from .noisy import MakeLinear

_EMBEDDING_DIM = 16


class CandidateHead(nn.Module):
    """Scores the candidates from the features that the encoder gives each, if it has a `candidate_dim`.

    Otherwise it reads a candidate's words in order, each flagged by whether the goal and the text have it.
    """

    shared_row: th.Tensor

    def __init__(
        self,
        space: ChoiceSpace,
        vocabulary: Vocabulary,
        width: int,
        candidate_dim: int,
        outputs: int,
        linear: MakeLinear,
    ) -> None:
        super().__init__()
        if candidate_dim:
            self.from_candidate = nn.Linear(candidate_dim, candidate_dim)
            self.from_context = nn.Linear(width, candidate_dim, bias=False)
        else:
            self.register_buffer("shared_row", shared_rows(vocabulary, "colour", "material"), persistent=False)
            self.embedding = nn.Embedding(len(vocabulary), _EMBEDDING_DIM, padding_idx=0)
            self.from_words = nn.Linear(space.command_length * (_EMBEDDING_DIM + 2), width)
        self.direct = linear(candidate_dim or width, outputs)

    def forward(self, context: th.Tensor, latent: Latent, after_token: th.Tensor | None = None) -> th.Tensor:
        """Scores of shape (steps, candidates, outputs), with zeros for the empty places."""
        mask = latent.inputs["action_mask"]
        if isinstance(latent.mentions, Candidates):
            offered, rows, features = latent.mentions
            features, context = self.from_candidate(features), self.from_context(context)
        else:
            offered, rows, commands = offered_commands(latent.inputs)
            parts, size = [self.embedding(self.shared_row.take(commands))], len(self.shared_row)
            for key in ("goal", "text"):
                occurs = occurs_in(token_ids(latent.inputs[key]), size)
                parts.append(occurs.take(rows.unsqueeze(1) * size + commands).unsqueeze(2))
            features = self.from_words(th.cat(parts, 2).flatten(1))
        scores = self.direct((features + context.index_select(0, rows)).relu())
        return offered.spread(scores, mask.numel()).view(*mask.shape, -1)

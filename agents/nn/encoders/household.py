"""Our encoder for ALFWorld, where things are numbered, and the next move depends on the task and what is in hand."""

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs.common.checks import checked

from ..shapes import Steps
from ..sizes import Width
from ..tokens import token_ids, vocabulary_of
from .base import Candidates, Reading
from .matching import MatchingExtractor


class HouseholdExtractor(MatchingExtractor):
    """Looks "apple 2" up as "apple", so that only a journal tells it from "apple 1".

    The situation (the goal's words, the last verb and what is on offer) then scales each candidate's features. A sum,
    which is all that the head has, leaves most runs unable to tell where to go with a thing in hand.

    :param observation_space: That of a game of choices.
    :param embedding_dim: The size of a word's vector.
    :param candidate_dim: Features for each candidate.
    """

    without_numbers: th.Tensor

    @checked
    def __init__(self, observation_space: spaces.Space, embedding_dim: Width = 16, candidate_dim: Width = 48) -> None:
        super().__init__(observation_space, embedding_dim, candidate_dim)
        tokens = [0 if word.isdecimal() else token for token, word in enumerate(vocabulary_of(observation_space).words)]
        self.register_buffer("without_numbers", th.tensor(tokens), persistent=False)
        self._features_dim = candidate_dim + 2 * embedding_dim
        self.gate = nn.Sequential(nn.Linear(self.features_dim, 64), nn.ReLU(), nn.Linear(64, candidate_dim))

    def read(self, inputs: Steps) -> Reading:
        plain = {key: self.without_numbers.take(inputs[key].long()) for key in ("text", "candidates")}
        summary, candidates = super().read(inputs | plain)
        assert isinstance(candidates, Candidates)
        goal, vectors = token_ids(inputs["goal"]), 4 * self.embedding
        task = (F.embedding(goal, vectors) * (goal != 0).unsqueeze(2)).sum(1)
        parts = summary[:, : self.candidate_dim], task, F.embedding(plain["text"][:, 0], vectors)
        situation = th.cat([F.layer_norm(part, part.shape[1:]) for part in parts], 1)
        features = candidates.features * (1 + self.gate(situation).index_select(0, candidates.rows))
        return Reading(situation, candidates._replace(features=features))

"""What an encoder makes of an observation."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch as th
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from ..shapes import Picks, Steps


class Mentions(NamedTuple):
    """The M places in a batch of texts where a word that an action can use stands."""

    rows: th.Tensor  # (M,) which text
    tokens: th.Tensor  # (M,)
    previous_tokens: th.Tensor  # (M,)
    features: th.Tensor  # (M, mention_dim)
    real: th.Tensor | None  # as in `Picks`


class Candidates(NamedTuple):
    """The N commands on offer in a batch of observations."""

    offered: Picks  # of the action masks
    rows: th.Tensor  # (N,) which observation
    features: th.Tensor  # (N, candidate_dim)


class Reading(NamedTuple):
    summary: th.Tensor  # (batch, features_dim)
    mentions: Mentions | Candidates | None = None  # what the heads point at


class Encoder(BaseFeaturesExtractor, ABC):
    """An SB3 features extractor that can also offer mentions or candidates for pointer heads."""

    mention_dim = candidate_dim = 0

    def forward(self, observations: Steps) -> th.Tensor:
        return self.read(observations).summary

    @abstractmethod
    def read(self, inputs: Steps) -> Reading: ...

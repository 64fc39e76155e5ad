"""The layers that all heads share: an encoder, a hidden layer, and memory if asked for."""

from typing import NamedTuple

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from .encoders.base import Candidates, Encoder, Mentions, Reading
from .encoders.compact import TextExtractor
from .encoders.household import HouseholdExtractor
from .encoders.lstm import LstmExtractor
from .encoders.matching import MatchingExtractor
from .encoders.qanet import QANetExtractor
from .memory.recurrence import Recurrence
from .shapes import Steps

ENCODERS: dict[str, type[Encoder]] = {
    "compact": TextExtractor,
    "lstm": LstmExtractor,
    "qanet": QANetExtractor,
    "matching": MatchingExtractor,
    "household": HouseholdExtractor,
}


class Latent(NamedTuple):
    """What the body gives the heads."""

    shared: th.Tensor  # (steps, width): the shared layer
    mentions: Mentions | Candidates | None
    inputs: Steps
    state: Steps  # in acting, what the step leaves in a learned memory


class Body(nn.Module):
    """Takes steps: observations, with what the policy's memories have added to them."""

    def __init__(
        self, observation_space: spaces.Space, encoder: BaseFeaturesExtractor, width: int, memory: int, trail_size: int
    ) -> None:
        super().__init__()
        assert isinstance(observation_space, spaces.Dict)
        self._observation_space = observation_space
        self.encoder = encoder
        self.width = width
        self.mention_dim = encoder.mention_dim if isinstance(encoder, Encoder) else 0
        self.candidate_dim = encoder.candidate_dim if isinstance(encoder, Encoder) else 0
        self.shared = nn.Linear(encoder.features_dim, width)
        self.from_trail = nn.Linear(trail_size, width, bias=False) if trail_size else None
        self.lstm = Recurrence(width, memory) if memory else None
        self.from_memory = nn.Linear(memory, width) if memory else None

    def forward(self, inputs: Steps) -> Latent:
        summary, mentions = self.read(inputs)
        latent = self.shared(summary)
        if self.from_trail is not None:
            latent = latent + self.from_trail(inputs["trail"].flatten(1))
        latent = latent.relu()
        if self.lstm is None or self.from_memory is None:
            return Latent(latent, mentions, inputs, {})
        recalled, state = self.lstm.over_steps(latent, inputs)
        return Latent(latent + self.from_memory(recalled), mentions, inputs, state)

    def read(self, inputs: Steps, encoder: BaseFeaturesExtractor | None = None) -> Reading:
        encoder = self.encoder if encoder is None else encoder
        if isinstance(encoder, Encoder):
            return encoder.read(inputs)
        # A user's own extractor gets what SB3 would give it.
        parts, text = self._observation_space.spaces, inputs["text"]
        observation = {key: inputs[key] for key in parts}
        observation["text"] = nn.functional.pad(text, (0, (parts["text"].shape or ())[0] - text.shape[1]))
        return Reading(encoder(preprocess_obs(observation, self._observation_space)))

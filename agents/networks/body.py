"""The layers that all heads share: an encoder, a hidden layer, and memory if asked for."""

from typing import NamedTuple

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from .encoders.compact import TextExtractor
from .encoders.lstm import LstmExtractor
from .encoders.matching import MatchingExtractor
from .encoders.qanet import QANetExtractor
from .reading import Candidates, Encoder, Inputs, Mentions, Reading, sequence_positions

ENCODERS: dict[str, type[Encoder]] = {
    "compact": TextExtractor,
    "lstm": LstmExtractor,
    "qanet": QANetExtractor,
    "matching": MatchingExtractor,
}


class Latent(NamedTuple):
    """What the body gives the heads."""

    shared: th.Tensor  # (steps, width): the shared layer
    mentions: Mentions | Candidates | None
    inputs: Inputs
    hidden: th.Tensor  # (sequences, 2 * memory): the memory afterwards, for sequences of equal length


class Body(nn.Module):
    """Takes steps in a flat batch. Besides the observation's keys, the inputs may hold:

    `trail`: the features of `Trail`.
    `notes`, `tries` and `way_in`: those of `Journal`.
    `first`: which steps begin a sequence. Without it, each step is a sequence of its own.
    `hidden`: the memory before each step, read where a sequence begins. Without it, zeros.
    """

    def __init__(
        self, observation_space: spaces.Space, encoder: BaseFeaturesExtractor, width: int, memory: int, trail_size: int
    ) -> None:
        super().__init__()
        self._observation_space = observation_space
        self.encoder = encoder
        self.width = width
        self.mention_dim = encoder.mention_dim if isinstance(encoder, Encoder) else 0
        self.candidate_dim = encoder.candidate_dim if isinstance(encoder, Encoder) else 0
        self.shared = nn.Linear(encoder.features_dim, width)
        self.from_trail = nn.Linear(trail_size, width, bias=False) if trail_size else None
        self.lstm = nn.LSTM(width, memory) if memory else None
        self.from_memory = nn.Linear(memory, width) if memory else None

    def forward(self, inputs: Inputs) -> Latent:
        summary, mentions = self.read(inputs)
        latent = self.shared(summary)
        if self.from_trail is not None:
            latent = latent + self.from_trail(inputs["trail"].flatten(1))
        latent = latent.relu()
        if self.lstm is None or self.from_memory is None:
            return Latent(latent, mentions, inputs, latent.new_zeros((len(latent), 0)))
        recalled, hidden = _run_sequences(self.lstm, latent, inputs)
        return Latent(latent + self.from_memory(recalled), mentions, inputs, hidden)

    def read(self, inputs: Inputs, encoder: BaseFeaturesExtractor | None = None) -> Reading:
        encoder = encoder or self.encoder
        if isinstance(encoder, Encoder):
            return encoder.read(inputs)
        # A user's own extractor gets what SB3 would give it.
        assert isinstance(self._observation_space, spaces.Dict)
        observation = {
            key: nn.functional.pad(inputs[key], (0, space.shape[0] - inputs[key].shape[1]))
            for key, space in self._observation_space.items()
            if space.shape
        }
        return Reading(encoder(preprocess_obs(observation, self._observation_space)))


def _run_sequences(lstm: nn.LSTM, steps: th.Tensor, inputs: Inputs) -> tuple[th.Tensor, th.Tensor]:
    first = inputs.get("first")
    if first is None:
        first = th.ones(len(steps), dtype=th.bool, device=steps.device)
    starts, sequence, time = sequence_positions(first)
    slots = time * len(starts) + sequence
    padded = steps.new_zeros(((int(time.max()) + 1) * len(starts), steps.shape[1])).index_copy(0, slots, steps)
    memory = None
    if "hidden" in inputs:
        memory = tuple(part.contiguous() for part in inputs["hidden"][starts].unsqueeze(0).chunk(2, 2))
    outputs, after = lstm(padded.view(-1, len(starts), steps.shape[1]), memory)
    return outputs.flatten(0, 1).index_select(0, slots), th.cat(after, 2).squeeze(0)

"""What an encoder makes of an observation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from tw_envs import TextSpace, Vocabulary
from tw_envs.common.checks import UsageError

Inputs = dict[str, th.Tensor]
Indices = NDArray[np.intp]

MakeLinear = Callable[[int, int], th.nn.Module]

MASKED = -1e9  # not -inf, whose product with a probability of 0 is NaN
_MAX = 2  # embedding_bag's mode
NAME_GROUPS = ("modifier", "noun", "made-up", "colour", "material")


class Mentions(NamedTuple):
    """The M places in a batch of texts where a word that an action can use stands."""

    rows: th.Tensor  # (M,) which text
    tokens: th.Tensor  # (M,)
    previous_tokens: th.Tensor  # (M,)
    features: th.Tensor  # (M, mention_dim)


class Candidates(NamedTuple):
    """The N commands on offer in a batch of observations, in the mask's order."""

    rows: th.Tensor  # (N,) which observation
    slots: th.Tensor  # (N,) which action
    features: th.Tensor  # (N, candidate_dim)


class Reading(NamedTuple):
    summary: th.Tensor  # (batch, features_dim)
    mentions: Mentions | Candidates | None = None  # what the heads point at


class Encoder(BaseFeaturesExtractor, ABC):
    """An SB3 features extractor that can also offer mentions or candidates for pointer heads."""

    mention_dim = candidate_dim = 0

    def forward(self, observations: Inputs) -> th.Tensor:
        return self.read(observations).summary

    @abstractmethod
    def read(self, inputs: Inputs) -> Reading: ...


def vocabulary_of(observation_space: spaces.Space) -> Vocabulary:
    text = observation_space.get("text") if isinstance(observation_space, spaces.Dict) else None
    if not isinstance(text, TextSpace):
        raise UsageError(
            f"The observation space {observation_space} does not hold a tw-envs game's rows of token ids: leave out "
            "any wrapper that stacks, flattens or rescales observations. For a history, give the policy `memory`."
        )
    return text.vocabulary


def without_command_length(observation_space: spaces.Space) -> spaces.Space:
    """The space as release 0.1 stored it, for which `TextExtractor` leaves the candidates unread."""
    parts = dict(observation_space.spaces) if isinstance(observation_space, spaces.Dict) else {}
    if not isinstance(candidates := parts.get("candidates"), TextSpace):
        return observation_space
    return spaces.Dict([*(parts | {"candidates": TextSpace(candidates.vocabulary, candidates.shape[0])}).items()])


def as_tensors(arrays: dict[str, NDArray[Any]], device: th.device) -> Inputs:
    """Apple's GPUs have no float64, and no network here wants it."""
    return {
        key: th.as_tensor(array.astype(np.float32) if array.dtype == np.float64 else array, device=device)
        for key, array in arrays.items()
    }


def require_finite(values: th.Tensor, what: str) -> None:
    if not math.isfinite(values.sum().item()):
        raise UsageError(
            f"The network's {what} is not finite, so its training has diverged: "
            "lower the learning rate or the rewards, and train it again."
        )


def membership(vocabulary: Vocabulary, *groups: str) -> th.Tensor:
    """For each token, whether it is in one of these groups of the vocabulary."""
    flags = th.zeros(len(vocabulary), dtype=th.bool)
    flags[[token for group in groups for token in vocabulary.groups.get(group, ())]] = True
    return flags


def shared_rows(vocabulary: Vocabulary, *groups: str) -> th.Tensor:
    """For each token its own id, except that all of a group's have the id of its first."""
    rows = th.arange(len(vocabulary))
    for group in groups:
        if members := list(vocabulary.groups.get(group, ())):
            rows[members] = members[0]
    return rows


def trimmed(tokens: th.Tensor) -> th.Tensor:
    """Token ids, cut to the batch's longest text."""
    return th.as_tensor(token_ids(tokens.cpu().numpy()).astype(np.int64), device=tokens.device)


def token_ids(tokens: NDArray[Any]) -> NDArray[np.int16]:
    """`trimmed`, in NumPy. SB3 hands the ids over as floats."""
    tokens = tokens[:, : max(np.count_nonzero(tokens.max(0)), 1)]
    ids = tokens.astype(np.int16, copy=False)
    if tokens.ndim != 2 or (tokens.dtype.kind == "f" and (tokens != ids).any()):
        raise UsageError(
            "These observations are not rows of token ids: leave out any wrapper that stacks or rescales them, "
            "and give VecNormalize norm_obs=False."
        )
    return ids


def starts_of(sizes: Any) -> Any:
    """Where each of several runs begins, if they lie end to end."""
    return sizes.cumsum(0) - sizes


def segment_max(features: th.Tensor, starts: th.Tensor) -> th.Tensor:
    """The maximum over runs of rows, and zeros for an empty run. `embedding_bag` has the fastest kernel."""
    every_row = th.arange(len(features), device=features.device)
    return th.embedding_bag(features, every_row, starts, False, _MAX)[0]


def sequence_positions(first: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
    """For steps laid end to end: where each sequence starts, and each step's sequence and time in it."""
    starts, sequence = first.nonzero().squeeze(1), first.cumsum(0) - 1
    return starts, sequence, th.arange(len(first), device=first.device) - starts[sequence]

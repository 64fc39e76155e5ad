"""The hook for a loss of one's own."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import nn

from tw_envs.common.checks import Described

from ..buffers.episodes import Arrays, join

_RECENT_EPISODES, _STEPS_PER_UPDATE = 256, 64


class AuxiliaryLoss(nn.Module, ABC):
    """A loss that `REINFORCE`, `WordPPO` and `WordDQN` add to their own. Write `forward`, and any layers it needs.

    Pass the class, or a `functools.partial` of it, as `auxiliary_losses=[...]`. The policy builds it, and trains and
    saves its weights with the others. Set `reads = "episodes"` to be given a few recent episodes in each update, in
    place of the learner's own batch of steps.

    :param observation_space: That of the game.
    :param action_space: That of the game.
    :param width: Units of the shared layer.
    """

    reads: ClassVar[Literal["steps", "episodes"]] = "steps"
    weight = 1.0  # multiplies every term after it is logged

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space, width: int) -> None:
        super().__init__()
        self.observation_space, self.action_space, self.width = observation_space, action_space, width
        self.episodes: deque[Arrays] = deque(maxlen=_RECENT_EPISODES)
        self._generator = np.random.default_rng(0)  # its own, so that weight 0 trains exactly as no loss would

    @abstractmethod
    def forward(self, latent: th.Tensor, steps: dict[str, th.Tensor]) -> dict[str, th.Tensor]:
        """The loss's terms, a single number each. A term is logged as `train/<name>`.

        :param latent: The shared layer, of shape (steps, width).
        :param steps: A row for each step: the observation's keys (`text` may be cut to the longest), `action` with a
            column for each slot, and `reward`. Episodes lie end to end, with `first` marking where each begins.
        """

    def on_training_start(self, model: BaseAlgorithm) -> None:
        """Called at the start of each `learn`, with the learner."""

    def add_episodes(self, episodes: Iterable[Arrays]) -> None:
        """Keep episodes that the agent has just finished. Override it to add keys that `forward` will need."""
        self.episodes.extend(episodes)

    def draw_episodes(self) -> Arrays | None:
        """Some of the kept episodes end to end, or None if there is none yet."""
        if not self.episodes:
            return None
        count = max(1, round(_STEPS_PER_UPDATE / np.mean([len(each["text"]) for each in self.episodes])))
        return join([self.episodes[index] for index in self._generator.integers(len(self.episodes), size=count)])


MakeLoss = Annotated[Callable[..., AuxiliaryLoss], Described("a subclass of AuxiliaryLoss, or a partial of one")]

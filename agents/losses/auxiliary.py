"""The hook for a loss of one's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import nn

from tw_envs.common.checks import Described, refusal

from ..nn.shapes import Steps
from ..rollouts.episodes import Episodes
from ..rollouts.transfer import Arrays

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
        # They are drawn with a generator of their own, so that weight 0 trains exactly as no loss would.
        self.episodes = Episodes(th.device("cpu"), _RECENT_EPISODES)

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

    def draw_episodes(self) -> Steps | None:
        """Some of the kept episodes end to end, or None if there is none yet."""
        if not self.episodes:
            return None
        count = max(1, round(_STEPS_PER_UPDATE / np.mean([*map(len, self.episodes.numbers)])))
        return self.episodes.steps.batch(*self.episodes.draw(count))


MakeLoss = Annotated[Callable[..., AuxiliaryLoss], Described("a subclass of AuxiliaryLoss, or a partial of one")]


def start_losses(learner: Any) -> None:
    for loss in learner.policy.all_losses():
        loss.episodes.steps.device = learner.device
        loss.on_training_start(learner)


def auxiliary_terms(policy: Any, steps: Steps) -> tuple[th.Tensor | float, Steps]:
    """The weighted sum of all the policy's losses, and each term. `steps` is the learner's own batch."""
    total: th.Tensor | float = 0.0
    losses, all_terms = policy.all_losses(), dict[str, th.Tensor]()
    of_steps = policy.extract_latent(steps).shared if any(loss.reads == "steps" for loss in losses) else None
    for loss in losses:
        if (batch := steps if loss.reads == "steps" else loss.draw_episodes()) is None:
            continue
        latent = of_steps if loss.reads == "steps" else policy.extract_latent(batch).shared
        terms = loss(latent, {key: part for key, part in batch.items() if key != "grid"})
        if not isinstance(terms, dict) or not all(map(_is_a_loss, terms.values())):
            advice = "return a dict of names to tensors, each a single number that has a gradient"
            raise refusal(f"{type(loss).__name__}.forward(...)", terms, advice)
        total = total + loss.weight * sum(terms.values())
        all_terms |= terms
    return total, all_terms


def _is_a_loss(term: object) -> bool:
    return isinstance(term, th.Tensor) and term.numel() == 1 and term.requires_grad

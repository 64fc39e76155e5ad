"""The actor-critic policy, for our policy learners and for stock PPO and A2C."""

from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from tw_envs.common.checks import one_of

from ..expectations.auxiliary import FeatureLoss
from ..networks.body import Thought
from ..networks.heads.words import PolicyHeads
from .base import NetworkPolicy


class WordPolicy(NetworkPolicy, ActorCriticPolicy):
    """Word heads and a value head on one shared layer. It obeys the observation's `action_mask`.

    condition: what a head reads of the one before: "sample" (the drawn word), "logits" (the paper) or "none".
    feature_expectations: the arguments of `tw_agents.feature_expectations`, which sets it.
    The other options are `NetworkPolicy`'s.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        condition: str = "sample",
        feature_expectations: dict[str, Any] | None = None,
        use_sde: bool = False,
        **network_options: Any,
    ) -> None:
        self.use_sde = one_of("use_sde", use_sde, [False])
        super().__init__(observation_space, action_space, **network_options)
        width = self.body.width
        self.heads = PolicyHeads(self.action_space, self.vocabulary, width, self.body.mention_dim, condition)
        if self.plain_heads:
            self.make_heads_plain(self.heads.layers, self.heads.words)
        self.critic = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
        self._feature_options = feature_expectations
        self.feature_loss = None if feature_expectations is None else FeatureLoss(width, **feature_expectations)
        self.make_optimizer(lr_schedule)

    def choose(self, thought: Thought, mask: th.Tensor, deterministic: bool) -> th.Tensor:
        return self.heads(thought, mask, deterministic=deterministic).actions

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        thought = self.think(obs)
        choice = self.heads(thought, obs["action_mask"], deterministic=deterministic)
        return self.for_env(choice.actions), self.critic(thought.latent), choice.log_prob

    def evaluate_actions(self, obs: Any, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        thought = self.think(obs)
        choice = self.heads(thought, obs["action_mask"], actions.long().view(len(actions), -1))
        log_prob = choice.log_prob if self.feature_loss is None else self.feature_loss.add_to(choice.log_prob, self)
        return self.critic(thought.latent), log_prob, choice.entropy

    def predict_values(self, obs: Any) -> th.Tensor:
        return self.critic(self.think(obs).latent)

    def get_distribution(self, obs: Any) -> Any:
        raise NotImplementedError(
            "Each word's distribution can depend on the word before it, so there is no one distribution: "
            "use evaluate_actions(obs, actions) for log-probabilities, and forward(obs) to sample."
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            **super()._get_constructor_parameters(),
            "condition": self.heads.condition,
            "feature_expectations": self._feature_options,
        }

"""The actor-critic policy, for our policy learners and for stock PPO and A2C."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import nn

from tw_envs.common.checks import check_arguments, checked

from ..losses.auxiliary import AuxiliaryLoss
from ..losses.feature_expectations import FeatureExpectationLoss
from ..losses.stock_adapter import StockAdapter, refuse_to_drop_losses
from ..nn.heads.words import Condition, PolicyHeads
from ..nn.shapes import Steps
from .distribution import CommandDistribution
from .network import NetworkPolicy, checked_policy_kwargs


class WordPolicy(NetworkPolicy, ActorCriticPolicy):
    """Word heads and a value head on one shared layer. It obeys the observation's `action_mask`.

    :param observation_space: That of a tw-envs game.
    :param action_space: That of a tw-envs game.
    :param lr_schedule: The learning rate, by the share of training that is left.
    :param condition: What a head reads of the one before: "sample" (the drawn word), "logits" (the paper),
        "probabilities" (those of all earlier heads, as in the authors' code for QAit) or "none".
    :param feature_expectations: The arguments of `tw_agents.feature_expectations`, which sets it.
    :param use_sde: SB3 passes it. It is for continuous actions, so it must be false.
    :param linear_critic: The value head reads the shared layer with no hidden layer, as in the authors' code.
    :param network_options: The options of `NetworkPolicy`: `encoder`, `width`, `memory`, `trail` and more.
    """

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        condition: Condition = "sample",
        feature_expectations: Mapping[str, object] | None = None,
        use_sde: Literal[False] = False,
        linear_critic: bool = False,
        **network_options: object,
    ) -> None:
        super().__init__(observation_space, action_space, **checked_policy_kwargs(WordPolicy, network_options))
        self.use_sde = use_sde
        width = self.body.width
        self.heads = PolicyHeads(
            self.action_space, self.vocabulary, width, self.body.mention_dim, condition, self.body.candidate_dim
        )
        if self.plain_heads:
            self.make_heads_plain(self.heads.layers, self.heads.words)
        hidden = [] if linear_critic else [nn.Linear(width, width), nn.ReLU()]
        self.critic = nn.Sequential(*hidden, nn.Linear(width, 1))
        self.feature_loss: Any = None
        if feature_expectations is not None:
            options = check_arguments(FeatureExpectationLoss, feature_expectations)
            self.feature_loss = self._make_loss(partial(FeatureExpectationLoss, **options))
            self.feature_loss.stock_adapter = StockAdapter()
        self.make_optimizer(lr_schedule)

    def all_losses(self) -> list[AuxiliaryLoss]:
        return super().all_losses() + ([] if self.feature_loss is None else [self.feature_loss])

    def act(self, inputs: Steps, deterministic: bool = False, with_value: bool = False) -> Steps:
        """The `score` is the action's log-probability."""
        latent = self.extract_latent(inputs)
        choice = self.heads(latent, inputs["action_mask"], deterministic=deterministic, with_entropy=False)
        value = {"value": self.critic(latent.shared)} if with_value else {}
        return {"action": choice.actions, "score": choice.log_prob, **value, **latent.state}

    def imitation_losses(self, steps: Steps) -> Steps:
        """For each demonstrated step."""
        return {"likelihood_loss": -self.evaluate_actions(steps, steps["action"])[1]}

    def forward(self, obs: PyTorchObs, deterministic: bool = False) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        """Actions, values and log-probabilities for a batch of observations."""
        assert isinstance(obs, dict)
        chosen = self.act(obs, deterministic, with_value=True)
        return self.for_env(chosen["action"]), chosen["value"], chosen["score"]

    def evaluate_actions(self, obs: PyTorchObs, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        """Values, and the log-probability and entropy of the given actions."""
        assert isinstance(obs, dict)
        latent = self.extract_latent(obs)
        choice = self.heads(latent, obs["action_mask"], actions.long().view(len(actions), -1))
        log_prob = choice.log_prob
        if not self.learner_adds_losses and log_prob.requires_grad:
            if len(self.auxiliary_losses):
                log_prob.register_hook(refuse_to_drop_losses)
            if self.feature_loss is not None:
                log_prob = self.feature_loss.stock_adapter.add_to(log_prob, self)
        return self.critic(latent.shared), log_prob, choice.entropy

    def predict_values(self, obs: PyTorchObs) -> th.Tensor:
        """The critic's value of each observation."""
        assert isinstance(obs, dict)
        return self.critic(self.extract_latent(obs).shared)

    def get_distribution(self, obs: PyTorchObs) -> CommandDistribution:
        """The distribution over commands for a batch of observations."""
        assert isinstance(obs, dict)
        shape = self.action_space.shape or ()
        return CommandDistribution(self.heads, self.extract_latent(obs), obs["action_mask"], shape)

"""A Q-value for each word. A command's Q is the mean of its words'."""

import torch as th
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from tw_envs.common.checks import checked, refusal

from ..nn.body import Latent
from ..nn.heads.noisy import MakeLinear, NoisyLinear
from ..nn.heads.words import draw, make_heads
from ..nn.shapes import MASKED, Steps
from ..nn.sizes import Atoms
from .network import NetworkPolicy, checked_policy_kwargs


class WordQPolicy(NetworkPolicy):
    """The policy of `WordDQN`, which passes on `dueling`, `noisy`, `atoms` and `value_range`.

    Playing deterministically takes each slot's best word on offer. Otherwise each word is drawn from a
    softmax of the Q-values over `temperature`.

    :param observation_space: That of a tw-envs game.
    :param action_space: That of a tw-envs game.
    :param lr_schedule: The learning rate, by the share of training that is left.
    :param dueling: Add a state's value to each word's advantage.
    :param noisy: Give the heads noisy layers.
    :param atoms: With more than 1, learn a distribution over this many values.
    :param value_range: The lowest and highest of those values.
    :param network_options: The options of `NetworkPolicy`: `encoder`, `width`, `memory`, `trail` and more.
    """

    offsets: th.Tensor
    support: th.Tensor
    temperature: th.Tensor

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        dueling: bool = False,
        noisy: bool = False,
        atoms: Atoms = 1,
        value_range: tuple[float, float] = (-10.0, 10.0),
        **network_options: object,
    ) -> None:
        if value_range[0] >= value_range[1]:
            raise refusal("value_range", value_range, "give the lowest value, and then a higher one")
        super().__init__(observation_space, action_space, **checked_policy_kwargs(WordQPolicy, network_options))
        self.atoms = atoms
        self.register_buffer("support", th.linspace(*value_range, atoms), persistent=False)
        self.register_buffer("offsets", th.tensor([each.start for each in self.action_space.columns]), persistent=False)
        self.register_buffer("temperature", th.tensor(0.05))
        linear: MakeLinear = NoisyLinear if noisy else nn.Linear
        width, slots = self.body.width, self.action_space.slots.values()
        self.layers = nn.ModuleList(linear(width, width) for _ in slots)
        self.heads = nn.ModuleList(
            make_heads(
                self.action_space, self.vocabulary, width, self.body.mention_dim, atoms, linear, self.body.candidate_dim
            )
        )
        if self.plain_heads:
            self.make_heads_plain(self.layers, self.heads)
        self.state_value = nn.Sequential(linear(width, width), nn.ReLU(), linear(width, atoms)) if dueling else None
        self.make_optimizer(lr_schedule)

    def outputs(self, latent: Latent, mask: th.Tensor) -> th.Tensor:
        """(steps, words of all slots, atoms): Q-values, or with several atoms the logits of their distributions."""
        slots = [head(layer(latent.shared).relu(), latent) for layer, head in zip(self.layers, self.heads, strict=True)]
        if self.state_value is not None:
            value = self.state_value(latent.shared).unsqueeze(1)
            offered = [mask[:, columns, None] != 0 for columns in self.action_space.columns]
            slots = [duel(value, advantages, each) for advantages, each in zip(slots, offered, strict=True)]
        return th.cat(slots, 1)

    def forward(self, inputs: Steps) -> th.Tensor:
        return self.outputs(self.extract_latent(inputs), inputs["action_mask"])

    def q_values(self, outputs: th.Tensor) -> th.Tensor:
        """(steps, words of all slots), from what the policy gives when it is called."""
        return outputs.squeeze(2) if self.atoms == 1 else outputs.softmax(2) @ self.support

    def greedy(self, q_values: th.Tensor, mask: th.Tensor) -> th.Tensor:
        """Each slot's best word on offer."""
        return self.best_words(q_values.masked_fill(mask == 0, MASKED))

    def of_commands(self, outputs: th.Tensor, actions: th.Tensor) -> th.Tensor:
        """(steps, atoms): each command's Q, or its distribution, as the mean over its words."""
        of_words = outputs.take_along_dim((actions + self.offsets).unsqueeze(2), 1)
        return (of_words if self.atoms == 1 else of_words.softmax(2)).mean(1)

    def act(self, inputs: Steps, deterministic: bool = False) -> Steps:
        """The `score` is the command's Q."""
        latent, mask = self.extract_latent(inputs), inputs["action_mask"]
        q_values = self.q_values(self.outputs(latent, mask))
        if deterministic:
            actions = self.greedy(q_values, mask)
        else:
            logits = (q_values / self.temperature).masked_fill(mask == 0, MASKED)
            actions = th.stack([draw(logits[:, columns]) for columns in self.action_space.columns], 1)
        return {"action": actions, "score": q_values.gather(1, actions + self.offsets).mean(1), **latent.state}


def duel(value: th.Tensor, advantages: th.Tensor, offered: th.Tensor) -> th.Tensor:
    """Dueling heads (Wang et al. 2016), with the mean advantage taken over the words on offer."""
    mean = (advantages * offered).sum(1, keepdim=True) / offered.sum(1, keepdim=True).clamp(min=1)
    return value + advantages - mean

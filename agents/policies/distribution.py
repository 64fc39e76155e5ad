"""A policy's heads as an SB3 `Distribution`."""

from typing import NoReturn

import torch as th
from stable_baselines3.common.distributions import Distribution
from torch.distributions import Categorical

from ..nn.body import Latent
from ..nn.heads.words import PolicyHeads


class CommandDistribution(Distribution):
    """Over whole commands, for one batch of observations. Slots that the verb ignores count for nothing."""

    def __init__(self, heads: PolicyHeads, latent: Latent, mask: th.Tensor, shape: tuple[int, ...]) -> None:
        self._heads, self._latent, self._mask, self._shape = heads, latent, mask, shape

    @property
    def distribution(self) -> Categorical | list[Categorical]:  # type: ignore[override]
        """As in SB3: a `Categorical` for a game of choices, and one for each slot in a game of words."""
        if self._shape and self._heads.condition == "sample":
            raise NotImplementedError(
                "With condition='sample', a word's probabilities depend on the word before it: use log_prob(actions), "
                "or train with condition='logits' or 'none'."
            )
        slots = [Categorical(logits=each) for each in self._heads(self._latent, self._mask, deterministic=True).slots]
        return slots if self._shape else slots[0]

    def log_prob(self, actions: th.Tensor) -> th.Tensor:
        return self._heads(self._latent, self._mask, actions.long().view(len(self._mask), -1)).log_prob

    def entropy(self) -> th.Tensor:
        """Summed over the words of one drawn command: exact for a game of choices, and else an unbiased estimate."""
        return self._heads(self._latent, self._mask).entropy

    def sample(self) -> th.Tensor:
        return self._heads(self._latent, self._mask).actions.view(-1, *self._shape)

    def mode(self) -> th.Tensor:
        return self._heads(self._latent, self._mask, deterministic=True).actions.view(-1, *self._shape)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError("This distribution has no parameters to set: get one from policy.get_distribution.")

    proba_distribution_net = proba_distribution = actions_from_params = log_prob_from_params = _refuse

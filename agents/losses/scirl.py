"""SCIRL's last step (Klein et al. 2012): a linear reward under which the expert's actions score best."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch as th

from tw_envs import ChoiceSpace, Demonstrations
from tw_envs.common.checks import UsageError

from ..nn.vectors import Vectors
from .sarsa import SarsaEstimator, phi


class LinearReward(NamedTuple):
    theta: Vectors  # the reward of a state is theta @ phi(s)
    agreement: float  # the share of the expert's steps on which no other action scores as high

    def __call__(self, phis: Vectors) -> Vectors:
        return phis @ self.theta


def fit_reward(env: gym.Env, demonstrations: Demonstrations, estimator: SarsaEstimator) -> LinearReward:
    """SCIRL's linear reward, under which the expert's actions have the best feature expectations.

    :param env: The game of choices that the demonstrations came from. Each candidate is tried in it.
    :param demonstrations: The expert's episodes.
    :param estimator: Of mu, fitted to those episodes.
    """
    env = env.unwrapped
    if not isinstance(env.action_space, ChoiceSpace):
        raise UsageError("SCIRL classifies among candidates: use a game of choices, such as TW/QuestChoice-v0.")
    table = [
        _action_expectations(env, int(game), episode, turn, estimator)
        for game, episode in zip(demonstrations.games, demonstrations, strict=True)
        for turn in range(len(episode["action"]))
    ]
    offered = demonstrations.steps["action_mask"] != 0
    return classify(np.array(table), offered, demonstrations.steps["action"])


def classify(mu: Vectors, offered: Any, expert: Any, l2: float = 1e-4) -> LinearReward:
    """Multinomial logistic regression on mu(s, a), of shape (steps, actions, features)."""
    features, labels = th.as_tensor(mu, dtype=th.float32), th.as_tensor(expert)
    theta = th.zeros(mu.shape[2], requires_grad=True)
    optimizer = th.optim.LBFGS([theta], max_iter=200, line_search_fn="strong_wolfe")

    def scores() -> th.Tensor:
        return (features @ theta).masked_fill(~th.as_tensor(offered), -th.inf)

    def loss() -> th.Tensor:
        optimizer.zero_grad()
        value = th.nn.functional.cross_entropy(scores(), labels) + l2 * theta.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    as_high = scores() >= scores().gather(1, labels[:, None])
    return LinearReward(theta.detach().numpy(), (as_high.sum(1) == 1).float().mean().item())


def _action_expectations(env: Any, game: int, episode: dict[str, Any], turn: int, estimator: SarsaEstimator) -> Vectors:
    """mu(s, a) = phi(s) + gamma * mu(s') for each candidate, with no future once the game is won."""
    texts, length = episode["text"][: turn + 1], env.action_space.command_length
    table = np.tile(phi(texts, estimator.vectors)[-1], (env.action_space.n, 1))
    commands = [[env.vocabulary.decode(tokens) for tokens in row.reshape(-1, length)] for row in episode["candidates"]]
    for action in np.flatnonzero(episode["action_mask"][turn]):
        env.reset(options={"game": game})
        for earlier in range(turn):
            env.step(env.action_from(commands[earlier][episode["action"][earlier]]))
        observation, _, won, _, _ = env.step(env.action_from(commands[turn][action]))
        if not won:
            future = {
                "text": np.vstack([texts, observation["text"]]),
                "goal": np.tile(observation["goal"], (turn + 2, 1)),
            }
            table[action] += estimator.gamma * estimator.mu(future)[-1]
    return table

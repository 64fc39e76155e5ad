"""Gives a model's policy an answer network, so that whatever saves, loads or copies the policy keeps it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from ..nn.answer import AnswerNetwork
from ..rollouts.transfer import Arrays, Flags, upload
from .base import as_batch
from .network import NetworkPolicy


def add_answer_network(model: BaseAlgorithm, network: AnswerNetwork) -> None:
    """Also tells the model how to build its policy anew, which is what `load` does."""
    if isinstance(model.policy, NetworkPolicy):
        model.policy_kwargs = {**model.policy_kwargs, "answerer": network.options}
        model.policy.answerer = network
    else:
        model.policy_class = partial(_build_answering, type(model.policy), network.options)  # type: ignore[assignment]
        _make_answering(model.policy, network)


@th.no_grad()
def with_answers(network: AnswerNetwork, actions: NDArray[Any], observations: Arrays, is_last: Flags) -> NDArray[Any]:
    """`AnswerNetwork.fill` for stock learners, whose actions are arrays."""
    given = upload({"action": actions.astype(np.int64), "is_last": is_last}, device := network.is_read_by_verb.device)
    return network.fill(given["action"], upload(observations, device), given["is_last"]).cpu().numpy()


def _build_answering(
    policy_class: Callable[..., BasePolicy], options: Mapping[str, Any], *args: Any, **kwargs: Any
) -> BasePolicy:
    """SB3's zips name this function."""
    policy = policy_class(*args, **kwargs)
    _make_answering(policy, AnswerNetwork(policy.observation_space, policy.action_space, **options))
    return policy


def _make_answering(policy: Any, network: AnswerNetwork) -> None:
    """SB3's and users' own policies have no place for an answerer, and their learners insist on their class."""
    policy.answerer, policy.predict = network, partial(_predict_with_answers, policy)


def _predict_with_answers(policy: Any, observation: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    actions, state = type(policy).predict(policy, observation, *args, **kwargs)
    rows = np.atleast_2d(actions)
    answered = with_answers(policy.answerer, rows, as_batch(observation)[0], np.full(len(rows), True))
    return answered.reshape(actions.shape), state

"""Gives a model's policy an answer network, so that whatever saves, loads or copies the policy keeps it."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from ..networks.answer import AnswerNetwork
from .base import NetworkPolicy


def add_answer_network(model: BaseAlgorithm, network: AnswerNetwork) -> None:
    """Also tells the model how to build its policy anew, which is what `load` does."""
    if isinstance(model.policy, NetworkPolicy):
        model.policy_kwargs = {**model.policy_kwargs, "answerer": network.options}
        model.policy.answerer = network
    else:
        model.policy_class = partial(_build_answering, type(model.policy), network.options)  # type: ignore[assignment]
        _make_answering(model.policy, network)


def _build_answering(
    policy_class: Callable[..., BasePolicy], options: Mapping[str, Any], *args: Any, **kwargs: Any
) -> BasePolicy:
    policy = policy_class(*args, **kwargs)
    _make_answering(policy, AnswerNetwork(policy.observation_space, policy.action_space, **options))
    return policy


def _make_answering(policy: BasePolicy, network: AnswerNetwork) -> None:
    policy.__class__ = _answering_subclass(type(policy))
    policy.answerer = network


@cache
def _answering_subclass(stock_class: type) -> type:
    """SB3's and users' own policies have no place for an answerer, so each gets a subclass that has."""

    class AnsweringPolicy(stock_class):
        def predict(self, observation: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
            actions, state = super().predict(observation, *args, **kwargs)
            return self.answerer.fill(actions, observation), state

        def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
            return _blank, (stock_class,), self.__getstate__()  # pickle cannot find this class by its name

    return AnsweringPolicy


def _blank(stock_class: type) -> object:
    return object.__new__(_answering_subclass(stock_class))

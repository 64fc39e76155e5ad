"""Carries a game's own actions out through the wrappers that change them."""

import gymnasium as gym

from ..common.checks import UsageError
from ..core.base_env import ActionLike, AnyEnv


def outer_action(env: AnyEnv, action: ActionLike) -> ActionLike:
    """What `env` must be given so that the game under its wrappers gets `action`."""
    if not isinstance(env, gym.Wrapper):
        return action
    action = outer_action(env.env, action)
    if reverse := getattr(env, "reverse_action", None):
        action = reverse(action)
    elif isinstance(env, gym.ActionWrapper) or env.action_space != env.env.action_space:
        raise UsageError(
            f"{type(env).__name__} changes the actions, so the game's own cannot be played through it: "
            "give it a method reverse_action, as DiscreteActions has."
        )
    return action

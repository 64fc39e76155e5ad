"""Random actions that keep to the masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base_env import Action, TextGameEnv


def random_action(env: TextGameEnv, generator: np.random.Generator, may_wait: bool = False) -> Action:
    """A word on offer for each slot, but by default never the final verb, so that the episode runs its full length."""
    return random_actions(env, env.action_masks(), generator, may_wait)


def random_actions(
    env: TextGameEnv, masks: NDArray[Any], generator: np.random.Generator, may_wait: bool = False
) -> NDArray[np.int64]:
    """The same for any number of `masks` of a game like `env`."""
    space = env.action_space
    verbs = space.slots.get("verb", ())
    scores = generator.random(masks.shape) + masks
    if env.final_verb in verbs and not may_wait:
        scores[..., verbs.index(env.final_verb)] = 0
    words = np.array([scores[..., columns].argmax(-1) for columns in space.columns])
    return words.T.reshape((*masks.shape[:-1], *(space.shape or ())))

"""Random actions that keep to the masks."""

import numpy as np

from .base_env import Action, TextGameEnv


def random_action(env: TextGameEnv, generator: np.random.Generator, may_wait: bool = False) -> Action:
    """A word on offer for each slot, but by default never the final verb, so that the episode runs its full length."""
    space = env.action_space
    verbs = space.slots.get("verb", ())
    scores = generator.random(len(env.mask)) + env.action_masks()
    if env.final_verb in verbs and not may_wait:
        scores[verbs.index(env.final_verb)] = 0
    return np.array([scores[columns].argmax() for columns in space.columns]).reshape(space.shape or ())

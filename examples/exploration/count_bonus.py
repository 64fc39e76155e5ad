"""An exploration bonus as a Gymnasium wrapper. The suite beside this file compares it with the plain agent."""

import gymnasium as gym
import numpy as np

import tw_envs


class CountBonus(gym.Wrapper):
    """Adds `weight` to the reward whenever the agent reads of a room for the first time in an episode."""

    def __init__(self, env: gym.Env, weight: float = 1.0):
        super().__init__(env)
        self.weight = weight
        self.seen = set()

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        self.seen = {room_in(observation)}
        return observation, info

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        room = room_in(observation)
        reward += self.weight * (room not in self.seen)
        self.seen.add(room)
        return observation, reward, terminated, truncated, info


def room_in(observation):
    """The text is the previous command, the room and the feedback, with a separator between them."""
    start, end = np.flatnonzero(observation["text"] == tw_envs.Vocabulary.separator_id)
    return observation["text"][start:end].tobytes()

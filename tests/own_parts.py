"""What a user might bring to a run. The tests name these as `own_parts:Name`."""

import threading
from concurrent.futures import Future

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

import tw_envs


class Corridor(tw_envs.TextGameEnv):
    """A game that declares nothing: no splits, no oracle, no argument `games`. It names the door that wins."""

    lengths = {"goal": 4, "text": 8}  # noqa: RUF012

    def __init__(self, max_steps: int = 3, render_mode: str | None = None):
        vocabulary = tw_envs.Vocabulary(["go", "left", "right", "the", "exit", "is", "leave"])
        space = tw_envs.WordSpace({"verb": ["go"], "noun": ["left", "right"]})
        super().__init__(vocabulary, space, 2, max_steps, render_mode)

    def open_game(self, game):
        self.goal, self.text = map(self.vocabulary.pack, ("leave", f"the exit is {('left', 'right')[game]}"))
        self.won = False

    def take_turn(self, action):
        self.won = action[1] == self.game
        return float(self.won), True

    def outcome(self):
        return {"is_success": self.won}

    def idle_action(self):
        return np.array([0, 0])


gym.register("Own/Corridor-v0", Corridor)


class FadingBonus(gym.Wrapper):
    """It has a state that training depends on, and a lambda, which plain pickle cannot store."""

    def __init__(self, env, weight: float = 1.0):
        super().__init__(env)
        self.bonus, self.steps = lambda steps: weight / steps, 0

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.steps += 1
        return observation, reward + self.bonus(self.steps), *rest


class Clock(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Dict({**env.observation_space, "clock": gym.spaces.Box(0, np.inf, (1,))})

    def observation(self, observation):
        return {**observation, "clock": np.array([self.unwrapped.steps], np.float32)}


class StopAfter(BaseCallback):
    def __init__(self, calls: int):
        super().__init__()
        self.calls = calls

    def _on_step(self):
        return self.n_calls < self.calls


class HoldsALock(StopAfter):
    def __init__(self):
        super().__init__(1)
        self.lock = threading.Lock()


class Diverge(BaseCallback):
    def _on_step(self):
        return True

    def _on_training_end(self):
        next(self.model.policy.critic.parameters()).data.fill_(np.nan)


def snapshot(folder):
    """Every name and byte under a folder."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


class RightHere:
    """An executor that needs no process of its own."""

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future

"""An `info` with the same keys at every step."""

import json
from typing import Any

import gymnasium as gym

from ..common.checks import plain
from ..core.base_env import ActionLike, AnyEnv, Info, game_in


class FullInfo(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives every `info` the keys of the last one, as Minari's `record_infos=True` needs them.

    The values tell how the game stands, so an ending by `TimeLimit` has `is_success` too. Text is withheld
    until the end, since it may be a question's answer. Lists of commands or words become JSON text, since Minari
    cannot store what changes its size.

    :param env: Any game, also in `Strings`.
    """

    def __init__(self, env: AnyEnv) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game = game_in(env)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._standing(over=False) | _flat(info)

    def step(self, action: ActionLike) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._standing(terminated or truncated) | _flat(info)

    def _standing(self, over: bool) -> Info:
        info = _flat(self._game.last_info())
        return info if over else {key: "" if isinstance(value, str) else value for key, value in info.items()}


def _flat(info: Info) -> Info:
    return {key: json.dumps(plain(value)) if _has_words(value) else value for key, value in info.items()}


def _has_words(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_has_words, value.values()))
    return isinstance(value, list) and all(isinstance(each, str) for each in value)

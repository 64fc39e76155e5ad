"""An `info` with the same keys at every step."""

from typing import Any

import gymnasium as gym

from ..core.base_env import ActionLike, AnyEnv, Info, game_in


class FullInfo(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives every `info` the keys of the last one, as Minari's `record_infos=True` needs them.

    The values tell how the game stands, so an ending by `TimeLimit` has `is_success` too. Text is withheld
    until the end, since it may be a question's answer.

    :param env: Any game.
    """

    def __init__(self, env: AnyEnv) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game = game_in(env)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._standing(over=False) | info

    def step(self, action: ActionLike) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._standing(terminated or truncated) | info

    def _standing(self, over: bool) -> Info:
        info = self._game.last_info()
        return info if over else {key: "" if isinstance(value, str) else value for key, value in info.items()}

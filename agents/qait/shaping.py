"""Extra rewards for training. Scores are always taken on the game as it is."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from tw_envs import Progress
from tw_envs.common.checks import number, one_of

_ANY_GAME = ("game", "success", "failure")
TERMS = (*_ANY_GAME, *Progress._fields, "informed")


class ShapedReward(VecEnvWrapper):
    """The reward becomes a sum of terms with the given weights. Observations are untouched.

    :param venv: The games to train on.
    :param weights: A weight for any of the terms below.

    game: the game's own reward. Its weight is 1 unless given; the others' is 0.
    success, failure: the episode ends with `is_success` true, or false.
    The rest are for QAit:
    seen, named, examined, settled, coverage: each rise in that field of `tw_envs.Progress`.
    informed: the answer is right, and the question was settled or the thing named before it. A guess earns nothing.
    """

    def __init__(self, venv: VecEnv, **weights: float) -> None:
        super().__init__(venv)
        self._has_progress = venv.has_attr("progress")
        valid = TERMS if self._has_progress else _ANY_GAME
        self.weights = {
            one_of("shaping term", name, valid): number(name, weight, -1e6, 1e6)
            for name, weight in {"game": 1.0, **weights}.items()
        }

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._progress = self._read_progress()
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        won = np.array([info.get("is_success", False) for info in infos], np.bool_)
        terms = {"game": rewards, "success": won, "failure": dones & ~won}
        before, self._progress = self._progress, self._read_progress()
        if before:
            # Where an episode ended, the progress is already the next one's. Its last step, `wait`, made none.
            terms |= {name: (self._progress[name] - before[name]) * ~dones for name in before}
            terms["informed"] = won & (before["named"] + before["settled"] > 0)
        shaped = np.array([weight * terms[name] for name, weight in self.weights.items()]).sum(0, np.float32)
        return observations, shaped, dones, infos

    def _read_progress(self) -> dict[str, NDArray[np.float64]]:
        if not self._has_progress:
            return {}
        rows = np.fromiter(chain.from_iterable(self.venv.env_method("progress")), np.float64).reshape(self.num_envs, -1)
        return dict(zip(Progress._fields, rows.T, strict=True))

"""Extra rewards for training. Scores are always taken on the game as it is."""

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from tw_envs.checks import number


class ShapedReward(VecEnvWrapper):
    """The reward becomes a weighted sum. Observations are untouched, so the policy learns nothing else.

    game: the game's own reward.
    success, failure: the episode ends with `is_success` true, or false.
    The rest are for QAit:
    sight: the thing in question is seen for the first time.
    evidence: the question is settled, whenever that happens.
    coverage: paid in parts, as rooms and containers are looked into.
    informed: the answer is right, and follows a sight of the thing or a full search.
    """

    def __init__(
        self,
        venv: VecEnv,
        game: float = 1.0,
        success: float = 0.0,
        failure: float = 0.0,
        sight: float = 0.0,
        evidence: float = 0.0,
        coverage: float = 0.0,
        informed: float = 0.0,
    ) -> None:
        super().__init__(venv)
        given = {"game": game, "success": success, "failure": failure, "sight": sight}
        given |= {"evidence": evidence, "coverage": coverage, "informed": informed}
        self.weights = {name: number(name, weight, -1e6, 1e6) for name, weight in given.items()}
        self._follows_progress = any((sight, evidence, coverage, informed))
        if self._follows_progress and not venv.has_attr("progress"):
            raise ValueError("sight, evidence, coverage and informed are for QAit: use game, success and failure.")

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._progress = self._read_progress()
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        won = np.array([info.get("is_success", False) for info in infos], np.bool_)
        before, self._progress = self._progress, self._read_progress()
        # Where an episode ended, the progress is already the next one's. Its last step, `wait`, made none.
        sight, evidence, coverage = ((self._progress - before) * ~dones[:, None]).T
        terms = {"game": rewards, "success": won, "failure": dones & ~won, "sight": sight}
        terms |= {"evidence": evidence, "coverage": coverage, "informed": won & before[:, :2].any(1)}
        shaped = np.sum([weight * terms[name] for name, weight in self.weights.items()], 0, np.float32)
        return observations, shaped, dones, infos

    def _read_progress(self) -> NDArray[np.float64]:
        if not self._follows_progress:
            return np.zeros((self.num_envs, 3))
        return np.array(self.venv.env_method("progress"), np.float64)

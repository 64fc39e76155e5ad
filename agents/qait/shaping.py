"""Extra rewards for training. Scores are always taken on the game as it is."""

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from tw_envs import Progress, Vocabulary
from tw_envs.common.checks import number, one_of

from ..nn.tokens import vocabulary_of

_ANY_GAME = ("game", "success", "failure", "novelty")
TERMS = (*_ANY_GAME, *Progress._fields, "informed", "proven")


class ShapedReward(VecEnvWrapper):
    """The reward becomes a sum of terms with the given weights. Observations are untouched.

    :param venv: The games to train on.
    :param weights: A weight for any of the terms below.

    game: the game's own reward. Its weight is 1 unless given; the others' is 0.
    success, failure: the episode ends with `is_success` true, or false.
    novelty: each word that the game shows for the first time in the episode. It needs nothing but the observations.
    The rest are for QAit, and look inside the game:
    seen, named, examined, settled, coverage: each rise in that field of `tw_envs.Progress`.
    informed: the answer is right, and the question was settled or the thing named before it. A guess earns nothing.
    proven: the answer is right, and the question was settled before it.
    """

    def __init__(self, venv: VecEnv, **weights: float) -> None:
        super().__init__(venv)
        valid = TERMS if venv.has_attr("progress") else _ANY_GAME
        self.weights = {
            one_of("shaping term", name, valid): number(name, weight, -1e6, 1e6)
            for name, weight in {"game": 1.0, **weights}.items()
        }
        self._has_progress = any(weight for name, weight in self.weights.items() if name not in _ANY_GAME)
        if "novelty" in self.weights:
            self._shown = np.zeros((self.num_envs, len(vocabulary_of(self.observation_space))), np.bool_)

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._progress = self._read_progress()
        if "novelty" in self.weights:
            self._new_words(observations, np.ones(self.num_envs, np.bool_))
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
            terms["proven"] = won & (before["settled"] > 0)
        if "novelty" in self.weights:
            terms["novelty"] = self._new_words(observations, dones)
        shaped = np.array([weight * terms[name] for name, weight in self.weights.items() if name in terms])
        return observations, shaped.sum(0, np.float32), dones, infos

    def _new_words(self, observations: VecEnvObs, starts: NDArray[np.bool_]) -> NDArray[np.intp]:
        """An episode's first text is no news, and nor is the echo of the agent's own command."""
        assert isinstance(observations, dict)
        text = observations["text"][:, : max(1, np.count_nonzero(observations["text"].max(0)))]
        command_ends = (text == Vocabulary.separator_id).argmax(1)
        self._shown[starts] = False
        before = np.count_nonzero(self._shown, 1)
        np.put_along_axis(self._shown, text * (np.arange(text.shape[1]) >= command_ends[:, None]), True, 1)
        self._shown[:, 0] = True  # padding
        return (np.count_nonzero(self._shown, 1) - before) * ~starts

    def _read_progress(self) -> dict[str, NDArray[np.float64]]:
        if not self._has_progress:
            return {}
        rows = np.array(self.venv.env_method("progress"), np.float64)
        return dict(zip(Progress._fields, rows.T, strict=True))

"""The loop of the learners that study demonstrations, and never step their env."""

from abc import abstractmethod
from typing import Self

import numpy as np
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from tw_envs import Demonstrations
from tw_envs.common.checks import FilePath

from ..buffers.episodes import Arrays, join
from .base import Learner


class Imitator(Learner):
    """`learn` counts demonstrated steps, and each update takes `batch_size` whole episodes."""

    demonstrations: Demonstrations | FilePath | None
    episodes: list[Arrays]
    batch_size: int

    @abstractmethod
    def train(self, steps: Arrays) -> None: ...

    @abstractmethod
    def _study_demonstrations(self) -> None:
        """Set `episodes`. Done on `learn`, so that loading a model needs no demonstrations."""

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """Learn from the oracle of this env from now on, unless `demonstrations` were given."""
        super().set_env(env, force_reset)
        self.episodes = []

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 20,
        tb_log_name: str = "Cloning",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """As SB3's `learn`. `log_interval` counts updates."""
        total, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        if not self.episodes:
            self._study_demonstrations()
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total:
            callback.on_rollout_start()
            steps = join(
                [self.episodes[index] for index in np.random.randint(len(self.episodes), size=self.batch_size)]
            )
            self._update_current_progress_remaining(self.num_timesteps, total)
            self.train(steps)
            self.num_timesteps += len(steps["first"])
            callback.update_locals({"dones": steps["first"], "infos": []})
            if not callback.on_step():
                break
            callback.on_rollout_end()
            if log_interval and self._n_updates % log_interval == 0:
                self.dump_logs()
        callback.on_training_end()
        return self

    def dump_logs(self) -> None:
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    def _excluded_save_params(self) -> list[str]:
        in_memory = ["demonstrations"] if isinstance(self.demonstrations, Demonstrations) else []
        return [*super()._excluded_save_params(), "episodes", *in_memory]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer"], []

"""Scores any SB3 agent while it trains."""

from collections.abc import Mapping
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

import tw_envs
from tw_envs.common.checks import whole_number

from ..expectations.aliasing import key_distances, probe_aliasing
from .scoring import score

_NOT_FOR_THE_ENV = {"n_envs", "seed", "deterministic", "imitation"}


class EvalCurve(BaseCallback):
    """Scores the agent on several sets every so many steps, and when training ends.

    `sets` maps a name to arguments of `tw_envs.evaluate`, and `imitation` for `tw_envs.imitation_scores` as well.
    The split is "valid" unless they say otherwise. Scores are logged as `eval/<name>`, and `rows` keeps them:
    `steps`, `set`, `success` and more. With `aliasing`, the first set's rows also hold the probe's key distances.
    """

    def __init__(
        self, id: str, sets: Mapping[str, Mapping[str, Any]], every: int = 20_000, aliasing: bool = False
    ) -> None:
        super().__init__()
        self.id = id
        self.sets = {name: {"split": "valid", **arguments} for name, arguments in sets.items()}
        self.every = whole_number("every", every, 1)
        self.aliasing = aliasing
        self.rows: list[dict[str, Any]] = []
        self._scored_at = 0
        for arguments in self.sets.values():  # fail now, and not after the first stretch of training
            tw_envs.env_maker(id, **{key: arguments[key] for key in arguments.keys() - _NOT_FOR_THE_ENV})()

    def _on_training_start(self) -> None:
        self._scored_at = min(self._scored_at, self.num_timesteps)

    def _on_step(self) -> bool:
        if self.num_timesteps // self.every > self._scored_at // self.every:
            self._score()
        return True

    def _on_training_end(self) -> None:
        self.rows = [row for row in self.rows if row["steps"] != self.num_timesteps]  # an update came since
        self._score()
        self.logger.dump(self.num_timesteps)

    def _score(self) -> None:
        self._scored_at = self.num_timesteps
        rows = [
            {"steps": self.num_timesteps, "set": name, **score(self.model, self.id, **arguments)}
            for name, arguments in self.sets.items()
        ]
        if recent := self.model.ep_info_buffer:
            rows[0]["training_reward"] = round(sum(float(episode["r"]) for episode in recent) / len(recent), 4)
        if self.aliasing:
            rows[0]["aliasing"] = key_distances(probe_aliasing(self.model, self.id))
        for row in rows:
            self.logger.record(f"eval/{row['set']}", row["success"])
        self.rows += rows

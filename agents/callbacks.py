"""Callbacks that serve any SB3 agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

import tw_envs
from tw_envs.checks import whole_number


def summarise(rows: list[dict[str, Any]]) -> dict[str, float]:
    """The means of what `tw_envs.evaluate` returns."""
    columns = {
        "success": "is_success",
        "steps_played": "steps",
        "sufficient_information": "sufficient_information",
    }
    return {name: float(np.mean([row[key] for row in rows])) for name, key in columns.items() if key in rows[0]}


class EvalCurve(BaseCallback):
    """Scores the agent on several sets every so many steps, and when training ends.

    `sets` maps a name to arguments of `tw_envs.evaluate`; the split is "valid" unless they say otherwise.
    Scores are logged as `eval/<name>`, and `rows` keeps them: `steps`, `set`, `success` and more.
    """

    def __init__(self, id: str, sets: Mapping[str, Mapping[str, Any]], every: int = 20_000) -> None:
        super().__init__()
        self.id = id
        self.sets = {name: {"split": "valid", "n_envs": 100, **arguments} for name, arguments in sets.items()}
        self.every = whole_number("every", every, 1)
        self.rows: list[dict[str, Any]] = []
        self._scored_at: int | None = None
        for arguments in self.sets.values():  # fail now, and not after the first stretch of training
            tw_envs.env_maker(
                id, **{key: arguments[key] for key in arguments.keys() - {"n_envs", "seed", "deterministic"}}
            )()

    def _on_step(self) -> bool:
        if self.num_timesteps // self.every > (self._scored_at or 0) // self.every:
            self._score()
        return True

    def _on_training_end(self) -> None:
        self.rows = [row for row in self.rows if row["steps"] != self.num_timesteps]  # an update came since
        self._score()
        self.logger.dump(self.num_timesteps)

    def _score(self) -> None:
        self._scored_at = self.num_timesteps
        for name, arguments in self.sets.items():
            scores = summarise(tw_envs.evaluate(self.model, self.id, **arguments))
            self.rows.append({"steps": self.num_timesteps, "set": name, **scores})
            self.logger.record(f"eval/{name}", scores["success"])

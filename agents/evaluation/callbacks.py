"""Scores any SB3 agent while it trains."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from tw_envs.common.checks import Count, checked, refusal

from ..rollouts.stateful import Stateful
from .aliasing import probe_aliasing, summary
from .scoring import Scores, check_set, main_score, score

_LOGGED = ("sufficient_information", "normalised_score", "accuracy")


class EvalCurve(Stateful, BaseCallback):
    """Scores the agent on several sets of games every so many steps, and when training ends.

    The share of games won is logged as `eval/<name>`. The attribute `rows` keeps every score, each row with its
    `steps`, `set`, `success` and more.

    :param id: The game: any registered id with our spaces.
    :param sets: For each set's name, arguments of `tw_envs.evaluate`. The split is "valid" unless they say otherwise.
        With `"imitation": True`, the rows also hold `tw_envs.imitation_scores`.
    :param every: The steps from one scoring to the next.
    :param aliasing: Whether the first set's rows also hold the closest pair of `probe_aliasing`, and key distances.
    :param keep_best: Keep in `best_weights` the policy's `state_dict` that scored best on the first set, and in
        `best_row` that score. The later of two equals is kept.
    :param every_episodes: Count the intervals in episodes too, and go by whichever count is ahead.
    """

    state_names = ("rows", "best_row", "best_weights", "_episodes", "_intervals_scored")

    @checked
    def __init__(
        self,
        id: str,
        sets: Mapping[str, Mapping[str, object]],
        every: Count = 20_000,
        aliasing: bool = False,
        keep_best: bool = False,
        every_episodes: Count | None = None,
    ) -> None:
        super().__init__()
        if not sets:
            raise refusal("sets", sets, 'name at least one, as in {"valid": {}}')
        self.id = id
        self.sets: dict[str, Scores] = {name: {"split": "valid", **arguments} for name, arguments in sets.items()}
        self.every, self.every_episodes = every, every_episodes
        self.aliasing, self.keep_best = aliasing, keep_best
        self.best_row: Scores | None = None
        self.best_weights: dict[str, Any] = {}
        self.rows: list[Scores] = []
        self._episodes = self._intervals_scored = 0
        for arguments in self.sets.values():  # fail now, and not after the first stretch of training
            check_set(id, arguments)

    def _on_training_start(self) -> None:
        self._intervals_scored = min(self._intervals_scored, self._intervals())

    def _on_step(self) -> bool:
        if self.every_episodes:
            self._episodes += int(self.locals["dones"].sum())
        if self._intervals() > self._intervals_scored:
            self._score()
        return True

    def _on_training_end(self) -> None:
        self.rows = [row for row in self.rows if row["steps"] != self.num_timesteps]  # an update came since
        self._score()

    def _intervals(self) -> int:
        return max(self.num_timesteps // self.every, self._episodes // (self.every_episodes or 1))

    def _score(self) -> None:
        self._intervals_scored = self._intervals()
        was_training = self.model.policy.training  # `predict` switches it off
        rows = [
            {"steps": self.num_timesteps, "set": name, **score(self.model, self.id, **arguments)}
            for name, arguments in self.sets.items()
        ]
        if recent := self.model.ep_info_buffer:
            rows[0]["training_reward"] = round(sum(float(episode["r"]) for episode in recent) / len(recent), 4)
        if self.aliasing:
            rows[0] |= summary(probe_aliasing(self.model, self.id))
        self.model.policy.set_training_mode(was_training)
        if self.keep_best and (self.best_row is None or main_score(rows[0]) >= main_score(self.best_row)):
            self.best_row, self.best_weights = rows[0], deepcopy(self.model.policy.state_dict())
        for row in rows:
            self.logger.record(f"eval/{row['set']}", row["success"])
            for metric in row.keys() & _LOGGED:
                self.logger.record(f"eval/{row['set']}/{metric}", row[metric])
        self.logger.dump(self.num_timesteps)  # or the learner would, at a later step, and only the last of several
        self.rows += rows

"""PPO's view of a rollout."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples

from .buffer import StepBuffer, minibatches
from .transfer import Arrays, download


class SequenceBuffer(DictRolloutBuffer):
    """SB3's `DictRolloutBuffer`, and it takes the same arguments, but the observations stay on the learner's device.

    If the policy has `memory`, each env's steps stay in order in a batch. A rollout that is longer than a batch is
    then cut into stretches, each of which starts from the state that it was played with.
    """

    steps: StepBuffer  # the learner's, which has just been given each step that `add` is told of
    fixed_shapes = False

    @property
    def observations(self) -> Arrays:  # type: ignore[override]
        """A copy, as SB3 lays it out."""
        stored = download(self.steps.take(self.numbers[: self.pos].ravel()))
        arrays = {
            key: np.zeros((self.buffer_size, self.n_envs, *shape), stored[key].dtype)
            for key, shape in self.obs_shape.items()
        }
        for key, array in arrays.items():
            rows = stored[key].reshape(self.pos, self.n_envs, *stored[key].shape[1:])
            array[tuple(map(slice, rows.shape))] = rows
        return arrays

    def reset(self) -> None:
        shape = (self.buffer_size, self.n_envs)
        self.numbers = np.zeros(shape, np.intp)
        self.actions = np.zeros((*shape, self.action_dim), np.int64)
        for name in ("rewards", "returns", "episode_starts", "values", "log_probs", "advantages"):
            setattr(self, name, np.zeros(shape, np.float32))
        self.pos, self.full = 0, False

    def add(  # type: ignore[override]
        self,
        obs: Arrays,
        action: NDArray[Any],
        reward: NDArray[Any],
        episode_start: NDArray[Any],
        value: th.Tensor,
        log_prob: th.Tensor,
    ) -> None:
        self.numbers[self.pos] = self.steps.written + np.arange(-self.n_envs, 0)
        self.actions[self.pos], self.rewards[self.pos], self.episode_starts[self.pos] = action, reward, episode_start
        self.values[self.pos], self.log_probs[self.pos] = value.flatten().cpu(), log_prob.cpu()
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def get(self, batch_size: int | None = None) -> Generator[DictRolloutBufferSamples, None, None]:  # type: ignore[override]
        has_memory = "hidden" in self.steps.columns
        begins_stretch = np.tile(np.arange(self.buffer_size), self.n_envs) % (batch_size or self.buffer_size) == 0
        numbers, first = self.numbers.T.ravel(), begins_stretch | (self.episode_starts.T.ravel() != 0)
        columns = {name: getattr(self, name).T.ravel() for name in ("values", "log_probs", "advantages", "returns")}
        for rows in minibatches(begins_stretch, batch_size, keep_sequences=has_memory):
            given = {name: column[rows] for name, column in columns.items()}
            steps = self.steps.batch(
                numbers[rows], first[rows] if has_memory else None, fixed_shapes=self.fixed_shapes, **given
            )
            yield DictRolloutBufferSamples(steps, steps["action"], *[steps.pop(name) for name in columns])

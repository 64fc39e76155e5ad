"""PPO's rollout buffer, for policies with a recurrent state."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples

from .episodes import minibatches, trim


class SequenceBuffer(DictRolloutBuffer):
    """Hands out batches in which each env's steps stay in order, if the observations hold a `hidden` state.

    It takes the arguments of SB3's `DictRolloutBuffer`. A rollout that is longer than a batch is cut into
    stretches, each of which starts from the state that it was played with.
    """

    def get(self, batch_size: int | None = None) -> Generator[DictRolloutBufferSamples, None, None]:  # type: ignore[override]
        def by_env(array: NDArray[Any]) -> NDArray[Any]:
            return array.swapaxes(0, 1).reshape(-1, *array.shape[2:])

        width = trim(self.observations["text"].max(0)).shape[1]
        inputs = {
            key: by_env(array[..., :width] if key == "text" else array) for key, array in self.observations.items()
        }
        time = np.tile(np.arange(self.buffer_size), self.n_envs)
        begins_stretch = time % (batch_size or self.buffer_size) == 0
        inputs["first"] = begins_stretch | (by_env(self.episode_starts) != 0)
        parts = [by_env(array) for array in (self.actions, self.values, self.log_probs, self.advantages, self.returns)]
        for indices in minibatches(begins_stretch, batch_size, keep_sequences="hidden" in inputs):
            observations = {key: self.to_torch(array[indices], copy=False) for key, array in inputs.items()}
            yield DictRolloutBufferSamples(observations, *(self.to_torch(part[indices], copy=False) for part in parts))

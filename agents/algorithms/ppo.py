"""PPO with masks and memory together. The update is SB3's own; only the rollouts and their batches differ."""

from collections.abc import Generator
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples
from stable_baselines3.common.vec_env import VecEnv

from ..buffers.episodes import minibatches, trim
from ..policies.actor_critic import WordPolicy
from ..policies.base import Perception, State
from .remembering import Remembering


class SequenceBuffer(DictRolloutBuffer):
    """Hands out batches in which each env's steps stay in order, if the observations hold a memory."""

    def get(self, batch_size: int | None = None) -> Generator[DictRolloutBufferSamples, None, None]:  # type: ignore[override]
        def by_env(array: NDArray[Any]) -> NDArray[Any]:
            return array.swapaxes(0, 1).reshape(-1, *array.shape[2:])

        width = trim(self.observations["text"].max(0)).shape[1]
        inputs = {
            key: by_env(array[..., :width] if key == "text" else array) for key, array in self.observations.items()
        }
        begins_row = np.arange(self.buffer_size * self.n_envs) % self.buffer_size == 0
        inputs["first"] = begins_row | (by_env(self.episode_starts) != 0)
        parts = [by_env(array) for array in (self.actions, self.values, self.log_probs, self.advantages, self.returns)]
        for indices in minibatches(begins_row, batch_size, keep_sequences="hidden" in inputs):
            observations = {key: self.to_torch(array[indices], copy=False) for key, array in inputs.items()}
            yield DictRolloutBufferSamples(observations, *(self.to_torch(part[indices], copy=False) for part in parts))


class WordPPO(Remembering, PPO):
    """Takes `PPO`'s arguments, and trains a `WordPolicy` that has `memory` or `trail`, or neither."""

    policy: WordPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"WordPolicy": WordPolicy}

    def _setup_model(self) -> None:
        self._require_policy(WordPolicy)
        super()._setup_model()
        assert isinstance(self.observation_space, spaces.Dict)
        stored = dict(self.observation_space.spaces)
        if self.policy.memory:
            stored["hidden"] = spaces.Box(-np.inf, np.inf, (2 * self.policy.memory,))
        if self.policy.trail:
            stored["trail"] = spaces.Box(0, np.inf, self.policy.trail.shape)
        self.rollout_buffer = SequenceBuffer(
            self.n_steps, spaces.Dict(stored), self.action_space, self.device, self.gae_lambda, self.gamma, self.n_envs
        )

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        assert isinstance(rollout_buffer, SequenceBuffer)
        policy = self.policy
        policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        for _ in range(n_rollout_steps):
            perception = self._perceive()
            with th.no_grad():
                thought, mask, state = policy.consider(perception)
                choice, values = policy.heads(thought, mask), policy.critic(thought.latent)
            actions = choice.actions.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(policy.for_env(actions))
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            keep_going = callback.on_step()
            self._update_info_buffer(infos, dones)
            self._add_value_of_truncated(rewards, dones, infos, state)
            assert isinstance(new_obs, dict)
            assert self._last_episode_starts is not None
            rollout_buffer.add(perception.inputs, actions, rewards, self._last_episode_starts, values, choice.log_prob)
            self._last_obs, self._last_episode_starts, self._state = new_obs, dones, state
            if not keep_going:
                return False
        rollout_buffer.compute_returns_and_advantage(self._value(self._perceive()), dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _add_value_of_truncated(
        self, rewards: NDArray[Any], dones: NDArray[Any], infos: list[dict[str, Any]], state: State
    ) -> None:
        cut = [env for env in np.flatnonzero(dones) if infos[env].get("TimeLimit.truncated")]
        if cut:
            last = [infos[env]["terminal_observation"] for env in cut]
            observations = {key: np.stack([each[key] for each in last]) for key in last[0]}
            perception = self.policy.perceive(observations, tuple(part[cut] for part in state), None)
            rewards[cut] += self.gamma * self._value(perception).flatten().cpu().numpy()

    @th.no_grad()
    def _value(self, perception: Perception) -> th.Tensor:
        return self.policy.predict_values(self.policy.as_tensors(perception.inputs))

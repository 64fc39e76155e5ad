"""The one acting loop: it carries a policy's memory through the envs' steps, and stores what was played."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch as th
from numpy.typing import NDArray

from ..nn.memory.base import blank_state, recall
from ..nn.shapes import Steps, only_where
from .buffer import StepBuffer
from .stateful import Stateful
from .transfer import Arrays, Flags, Numbers, download, require_finite, upload


def decide(policy: Any, observations: Steps, state: Steps, flags: Steps, how: dict[str, bool]) -> tuple[Steps, ...]:
    """All that the device does for one step. Gives the policy's inputs, what it chose, and its memories' new state.

    :param flags: For each env, whether an episode `starts`; and perhaps whether the policy `chooses` the action, which
        is else random, and whether the step `is_last`.
    :param how: The arguments of the policy's `act`.
    """
    inputs, state = recall(policy.memories, observations, state, flags["starts"])
    if "chooses" not in flags:
        chosen = policy.act(inputs, **how)
    elif any(memory.is_learned for memory in policy.memories):  # which must see every step
        chosen = policy.act(inputs, **how)
        chosen["action"] = chosen["action"].where(flags["chooses"].unsqueeze(1), policy.act_at_random(inputs)["action"])
    else:
        chosen = only_where(
            flags["chooses"], lambda some: policy.act(some, **how), inputs, policy.act_at_random(inputs)
        )
    state = {name: chosen.pop(name, part) for name, part in state.items()}
    if "is_last" in flags:  # the policy learns from `action`, whose answers are its own head's
        chosen["sent"] = policy.answerer.fill(chosen["action"], observations, flags["is_last"])
    return inputs, chosen, state


class Recorded(NamedTuple):
    """One step of every env, as the buffer has it."""

    numbers: Numbers
    previous: Numbers  # of the step before in the same episode, or -1
    ended: dict[int, Numbers]  # for each env whose episode has ended, the numbers of all its steps


class Collector(Stateful):
    state_names = ("state", "numbers", "lengths")

    def __init__(self, policy: Any, steps: StepBuffer, n_envs: int) -> None:
        self.steps = steps
        self.state = blank_state(policy.memories, n_envs, steps.device)
        self.numbers = np.zeros((n_envs, 16), np.intp)  # of the steps of each env's unfinished episode
        self.lengths = np.zeros(n_envs, np.intp)
        self._step: Steps = {}

    @property
    def oldest_unfinished(self) -> int:
        """The number of the first step that an unfinished episode needs."""
        return int(self.numbers[self.lengths > 0, 0].min(initial=self.steps.written))

    @th.no_grad()
    def act(
        self, graph: Callable[..., Any], policy: Any, observations: Arrays, flags: Arrays, how: dict[str, bool]
    ) -> Arrays:
        """What the policy chooses. `graph` is `decide`, compiled or not."""
        device = self.steps.device
        inputs, chosen, self.state = graph(policy, upload(observations, device), self.state, upload(flags, device), how)
        self._step = inputs | {"action": chosen["action"], "score": chosen["score"]}
        arrays = download(chosen)
        require_finite(arrays["score"], "output")
        return arrays

    def record(self, rewards: NDArray[Any], dones: Flags) -> Recorded:
        """Store the step that `act` began."""
        numbers = self.steps.add(self._step | upload({"reward": rewards}, self.steps.device))
        envs = np.arange(len(dones))
        if self.lengths.max() == self.numbers.shape[1]:
            self.numbers = np.concatenate([self.numbers, self.numbers], 1)
        previous = np.where(self.lengths > 0, self.numbers[envs, self.lengths - 1], -1)
        self.numbers[envs, self.lengths] = numbers
        self.lengths += 1
        ended = {env: self.numbers[env, : self.lengths[env]].copy() for env in np.flatnonzero(dones).tolist()}
        self.lengths[dones] = 0
        return Recorded(numbers, previous, ended)

    def look_ahead(self, policy: Any, observations: Arrays, starts: Flags, envs: Numbers | None = None) -> Steps:
        """The policy's inputs for observations that follow the latest step, in all envs or in some. Nothing changes."""
        state = self.state if envs is None else {name: part[envs] for name, part in self.state.items()}
        device = self.steps.device
        return recall(policy.memories, upload(observations, device), state, th.as_tensor(starts, device=device))[0]

    def look_past_cuts(self, policy: Any, dones: Flags, infos: list[dict[str, Any]]) -> tuple[Numbers, Steps]:
        """The envs whose episode the latest step truncated, and the policy's inputs for what would have followed."""
        envs = np.array([env for env in np.flatnonzero(dones) if infos[env].get("TimeLimit.truncated")], np.intp)
        if not len(envs):
            return envs, {}
        last = [infos[env]["terminal_observation"] for env in envs]
        observations = {key: np.stack([each[key] for each in last]) for key in last[0]}
        return envs, self.look_ahead(policy, observations, np.zeros(len(envs), np.bool_), envs)

"""Whole episodes to draw from: demonstrations, or an agent's recent play."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch as th

from tw_envs import Demonstrations, UsageError

from ..nn.memory.base import Memory, blank_state, recall
from .buffer import StepBuffer, end_to_end
from .stateful import Stateful
from .transfer import Arrays, Flags, Numbers, download, upload

_AT_ONCE = 256  # episodes whose records are worked out together


class Episodes(Stateful):
    """The latest `most` episodes, or all."""

    state_names = ("steps", "numbers", "generator")

    def __init__(self, device: th.device, most: int | None = None, seed: int = 0) -> None:
        self.steps = StepBuffer(device)
        self.numbers: deque[Numbers] = deque(maxlen=most)  # of each episode's steps
        self.generator = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self.numbers)

    def extend(self, episodes: Iterable[Arrays]) -> None:
        for episode in episodes:
            self.steps.needed_from = int(self.numbers[0][0]) if self.numbers else self.steps.written
            arrays = {key: np.asarray(part) for key, part in episode.items()}
            self.numbers.append(self.steps.add(upload(arrays, self.steps.device)))

    def column(self, key: str) -> th.Tensor:
        """Of all steps."""
        return self.steps.column(key, np.concatenate(self.numbers))

    def draw(self, count: int) -> tuple[Numbers, Flags]:
        """The steps of so many episodes, and where each begins."""
        return end_to_end([self.numbers[index] for index in self.generator.integers(len(self), size=count)])


def demonstrated_episodes(source: Any, learner: Any, count: int | None = None) -> list[Arrays]:
    """From a `Demonstrations`, from its file, or with None from the oracle of the learner's env.

    They come with the trail and the journal that the learner's policy would have kept of them.
    """
    if source is None:
        if not learner.env.has_attr("demonstrations"):
            raise UsageError("This game has no oracle to learn from: pass `demonstrations`.")
        (source,) = learner.env.env_method("demonstrations", count, learner.seed or 0, indices=0)
    shown = source if isinstance(source, Demonstrations) else Demonstrations.load(source)
    same_actions = shown.steps["action"].shape[1:] == learner.action_space.shape
    if shown.about["vocabulary"] != learner.policy.vocabulary.hash or not same_actions:
        raise UsageError(
            f"The demonstrations are of another game ({shown.about.get('id', shown.about['vocabulary'])}): "
            "record them with the id that you train on."
        )
    episodes = [{**each, "action": each["action"].reshape(len(each["text"]), -1)} for each in shown]
    if records := [memory for memory in learner.policy.memories if not memory.is_learned]:
        for start in range(0, len(episodes), _AT_ONCE):
            _add_records(episodes[start : start + _AT_ONCE], records, learner.device)
    return episodes


def _add_records(episodes: list[Arrays], records: Sequence[Memory], device: th.device) -> None:
    """An episode that has ended repeats its last step meanwhile."""
    lengths, steps = [len(each["text"]) for each in episodes], []
    state, starts = blank_state(records, len(episodes), device), th.zeros(len(episodes), dtype=th.bool, device=device)
    for time in range(max(lengths)):
        shown = {key: np.stack([each[key][min(time, len(each[key]) - 1)] for each in episodes]) for key in episodes[0]}
        inputs, state = recall(records, upload(shown, device), state, starts)
        steps.append(download({key: part for key, part in inputs.items() if key not in shown}))
    for key in steps[0]:
        by_episode = np.stack([step[key] for step in steps], 1)
        for episode, rows, length in zip(episodes, by_episode, lengths, strict=True):
            episode[key] = rows[:length].copy()

"""Whole episodes: gathered from parallel games or from demonstrations, and put into batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tw_envs import Demonstrations
from tw_envs.common.checks import UsageError

Arrays = dict[str, NDArray[Any]]


class EpisodeCollector:
    """An episode is a dict of arrays with a row for each step, and its texts cut to the longest."""

    def __init__(self, n_envs: int) -> None:
        self._lengths = np.zeros(n_envs, np.intp)
        self._columns: Arrays = {}

    def add(self, step: Arrays, dones: NDArray[np.bool_]) -> dict[int, Arrays]:
        """Take one step of every env, and return the episodes that it ends, by env."""
        envs = np.arange(len(dones))
        for key, values in step.items():
            column = self._columns.get(key)
            if column is None:
                column = np.zeros((len(dones), 16, *values.shape[1:]), values.dtype)
            elif self._lengths.max() == column.shape[1]:
                column = np.concatenate([column, np.zeros_like(column)], 1)
            column[envs, self._lengths] = values
            self._columns[key] = column
        self._lengths += 1
        ended = {env: self._cut_out(env) for env in np.flatnonzero(dones).tolist()}
        self._lengths[dones] = 0
        return ended

    def _cut_out(self, env: int) -> Arrays:
        episode = {key: column[env, : self._lengths[env]] for key, column in self._columns.items()}
        episode["text"] = trim(episode["text"])
        return {key: values.copy() for key, values in episode.items()}


def demonstrated_episodes(source: Any, learner: Any, count: int | None = None) -> list[Arrays]:
    """From a `Demonstrations`, from its file, or with None from the oracle of the learner's env."""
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
    return [{**episode, "text": trim(episode["text"])} for episode in shown]


def trim(texts: NDArray[Any]) -> NDArray[Any]:
    return texts[:, : np.count_nonzero(texts.max(0))]


def join(episodes: Sequence[Arrays]) -> Arrays:
    """Episodes end to end, with `first` marking where each begins."""
    steps = {key: np.concatenate([each[key] for each in episodes]) for key in episodes[0] if key != "text"}
    lengths = np.array([len(each["text"]) for each in episodes])
    starts = lengths.cumsum() - lengths
    steps["text"] = np.zeros((lengths.sum(), max(each["text"].shape[1] for each in episodes)), np.int16)
    for start, episode in zip(starts, episodes, strict=True):
        length, width = episode["text"].shape
        steps["text"][start : start + length, :width] = episode["text"]
    steps["first"] = np.zeros(lengths.sum(), np.bool_)
    steps["first"][starts] = True
    return steps


def discounted_returns(rewards: NDArray[Any], gamma: float) -> NDArray[np.float32]:
    returns, future = rewards.tolist(), 0.0
    for step in reversed(range(len(returns))):
        future = returns[step] = returns[step] + gamma * future
    return np.array(returns, np.float32)


def minibatches(first: NDArray[np.bool_], size: int | None, keep_sequences: bool) -> list[NDArray[np.intp]]:
    """Shuffled indices of steps, in parts of about `size`. With `keep_sequences`, no sequence is split."""
    parts = max(1, round(len(first) / size)) if size else 1
    if not keep_sequences:
        return np.array_split(np.random.permutation(len(first)), parts)
    sequences = np.split(np.arange(len(first)), np.flatnonzero(first)[1:])
    groups = np.array_split(np.random.permutation(len(sequences)), min(parts, len(sequences)))
    return [np.concatenate([sequences[index] for index in group]) for group in groups]

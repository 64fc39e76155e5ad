"""The oracle's trajectories, and their file format."""

import copy
import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..common.checks import FilePath, UsageError, one_of, plain, whole_number
from ..common.files import write_atomically
from .pool_sizes import MOST_GAMES, UNLIMITED

FORMAT = 1
DEFAULT_EPISODES = 2_000  # where the pool has no end


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """E episodes with N steps in all, end to end. On disk: a compressed `.npz` with no pickle in it.

    Iterating gives each episode's share of `steps`.

    :param about: `vocabulary` (its hash), and the `id` and `arguments` where they are known.
    :param games: Each episode's game, of shape (E,).
    :param lengths: Each episode's number of steps, of shape (E,).
    :param steps: Each part of the observation, the `action` taken and its `reward`, of shape (N, ...).
    """

    about: dict[str, Any]
    games: NDArray[np.int64]
    lengths: NDArray[np.int64]
    steps: dict[str, NDArray[Any]]

    def __post_init__(self) -> None:
        if self.games.shape != self.lengths.shape or self.lengths.ndim != 1 or (self.lengths < 1).any():
            raise UsageError(f"Games of shape {self.games.shape} need as many lengths, each of 1 or more.")
        for key, values in self.steps.items():
            if len(values) != self.lengths.sum():
                raise UsageError(f"The episodes have {self.lengths.sum()} steps, but {key!r} has {len(values)}.")

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[dict[str, NDArray[Any]]]:
        ends = self.lengths.cumsum()
        for start, end in zip(ends - self.lengths, ends, strict=True):
            yield {key: values[start:end] for key, values in self.steps.items()}

    @classmethod
    def record(
        cls, env: gym.Env[Any, Any], episodes: int | None = None, seed: int = 0, progress_bar: bool = False
    ) -> Self:
        """Has the oracle play a copy of a game through its pool, in order. Episodes that it loses are left out.

        :param env: A game with an oracle. Of its wrappers, only a time limit counts.
        :param episodes: Up to a million. By default each game once, or 2,000 where the pool has no end.
        :param seed: For what the game draws in each episode, such as its question.
        :param progress_bar: Whether to show one.
        """
        original: Any = getattr(env, "unwrapped", None)
        if not hasattr(original, "require_oracle"):
            raise UsageError(f"{env} is not a tw-envs game: pass what gym.make gives for a subclass of TextGameEnv.")
        original.require_oracle()
        games, won, rows, lengths = games_to_record(original.games, episodes), [], [], []
        with closing(copy.deepcopy(original, {id(original.cache): original.cache})) as game:
            game.render_mode, game.max_episode_steps = None, _time_limit(env)
            game.reset(seed=whole_number("seed", seed, 0))
            for index in tqdm(games, unit="episode", leave=False, disable=not progress_bar):
                steps = oracle_episode(game, index)
                if game.outcome()["is_success"]:
                    won.append(index)
                    lengths.append(len(steps))
                    rows += steps
        report_losses(len(won), len(games))
        spec = original.spec
        about = {"vocabulary": game.vocabulary.hash} | ({"id": spec.id, "arguments": spec.kwargs} if spec else {})
        return cls(
            about, np.array(won), np.array(lengths), {key: np.array([row[key] for row in rows]) for key in rows[0]}
        )

    def save(self, path: FilePath) -> None:
        """Write the episodes to `path`, whole or not at all."""
        content = io.BytesIO()
        arrays: dict[str, Any] = {"games": self.games, "lengths": self.lengths, **self.steps}
        np.savez_compressed(content, about=json.dumps({"format": FORMAT, **plain(self.about)}, default=str), **arrays)
        write_atomically(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """What `save` wrote to `path`."""
        content = io.BytesIO(Path(path).read_bytes())
        try:
            arrays = dict(np.load(content, allow_pickle=False))
            about = json.loads(str(arrays.pop("about")))
            one_of("format", about.pop("format"), [FORMAT])
            return cls(about, arrays.pop("games"), arrays.pop("lengths"), arrays)
        except (ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(
                f"{path} is damaged or holds no demonstrations ({error}): make it with `tw-envs record`."
            ) from error


def oracle_episode(game: Any, index: int) -> list[dict[str, Any]]:
    """Has the oracle play one game. Returns each step's observation, with the `action` and its `reward`."""
    observation, _ = game.reset(options={"game": index})
    steps = []
    while game.playing:
        step: dict[str, Any] = {**observation, "action": game.oracle_action()}
        observation, step["reward"], *_ = game.step(step["action"])
        steps.append(step)
    return steps


def report_losses(won: int, played: int) -> None:
    """An export holds won games only, since whatever learns from it takes it for expert play."""
    advice = "It most often runs out of steps, so try a larger max_steps."
    if not won:
        raise UsageError(f"The oracle lost all {played} games, so there is nothing to export. {advice}")
    if won < played:
        warnings.warn(f"The oracle lost {played - won} of {played} games, which are left out. {advice}", stacklevel=3)


def _time_limit(env: gym.Env[Any, Any]) -> int:
    if not isinstance(env, gym.Wrapper):
        return int(env.get_wrapper_attr("max_episode_steps"))
    inner = _time_limit(env.env)
    return min(inner, env._max_episode_steps) if isinstance(env, gym.wrappers.TimeLimit) else inner


def games_to_record(pool: int, episodes: int | None) -> list[int]:
    if episodes is None:
        episodes = DEFAULT_EPISODES if pool == UNLIMITED else pool
    return [episode % pool for episode in range(whole_number("episodes", episodes, 1, MOST_GAMES))]
